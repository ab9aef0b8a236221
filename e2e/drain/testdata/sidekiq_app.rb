require "sidekiq"

# Notes its start and its end, and lasts until Redis has the key "release:NUMBER".
class Hold
  include Sidekiq::Worker

  def perform(number)
    Sidekiq.redis { |redis| redis.rpush("started", "#{number} #{ENV.fetch("TASK")}") }
    sleep 0.1 until Sidekiq.redis { |redis| redis.exists?("release:#{number}") }
    Sidekiq.redis { |redis| redis.rpush("finished", number) }
  end
end

Integer(ARGV[0]).times { |number| Hold.perform_async(number) } if $PROGRAM_NAME == __FILE__

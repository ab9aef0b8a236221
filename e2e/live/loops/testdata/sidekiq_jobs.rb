ENV["REDIS_URL"] = ENV.fetch("STORE_URL")
require "sidekiq"

def note(event, id) = File.write(ENV.fetch("JOURNAL"), "#{event} #{id} #{Time.now.to_f}\n", mode: "a")

class Sleep
  include Sidekiq::Worker

  def perform(id, seconds)
    note("start", id)
    sleep seconds
    note("end", id)
  end
end

if $PROGRAM_NAME == __FILE__
  role, queue, seconds, *ids = ARGV
  exec(RbConfig.ruby, ENV.fetch("SIDEKIQ"), "-r", File.expand_path(__FILE__), *ENV.fetch("QUEUES").split(",").flat_map { ["-q", _1] }) if role == "work"
  Sidekiq.redis { _1.sadd("queues", queue) } # as the first job of an application's life does
  ids.each { note("sent", _1) }
  Sidekiq::Client.push_bulk("class" => Sleep, "queue" => queue, "args" => ids.map { [_1, seconds.to_f] })
end

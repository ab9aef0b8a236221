require "sidekiq"

class Nap
  include Sidekiq::Worker

  def perform(_private)
    sleep 4
  end
end

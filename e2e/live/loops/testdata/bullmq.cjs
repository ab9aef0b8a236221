const { Queue, Worker } = require('bullmq')
const { run, sent } = require('./journal.cjs')

const [role, name, seconds, ...ids] = process.argv.slice(2)
const connection = { url: process.env.STORE_URL }

async function send() {
  const queue = new Queue(name, { connection })
  await queue.addBulk(ids.map(id => ({ name: 'sleep', data: sent(id, seconds) })))
  await queue.getVersion() // by when it has recorded the queue
  await queue.close()
}

if (role === 'work') {
  const worker = new Worker(process.env.QUEUES, job => run(job.data), { connection })
  process.on('SIGTERM', () => worker.close())
} else {
  send()
}

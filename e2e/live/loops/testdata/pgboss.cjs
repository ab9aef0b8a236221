const { PgBoss } = require('pg-boss')
const { run, sent } = require('./journal.cjs')

const [role, name, seconds, ...ids] = process.argv.slice(2)
const boss = new PgBoss(process.env.STORE_URL)
boss.on('error', console.error)

boss.start().then(async () => {
  if (role === 'work') {
    process.on('SIGTERM', () => boss.stop())
    return boss.work(process.env.QUEUES, ([job]) => run(job.data))
  }
  await boss.createQueue(name)
  if (ids.length > 0) await boss.insert(name, ids.map(id => ({ data: sent(id, seconds) })))
  await boss.stop()
})

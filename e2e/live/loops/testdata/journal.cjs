const { appendFileSync } = require('node:fs')
const { setTimeout } = require('node:timers/promises')

const note = (event, id) => appendFileSync(process.env.JOURNAL, `${event} ${id} ${Date.now() / 1000}\n`)

exports.sent = (id, seconds) => {
  note('sent', id)
  return { id, seconds: Number(seconds) }
}

exports.run = async ({ id, seconds }) => {
  note('start', id)
  await setTimeout(seconds * 1000)
  note('end', id)
}

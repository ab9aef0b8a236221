// With a number, it adds so many jobs. Otherwise it is a worker, whose jobs note their start and their end,
// and last until Redis has the key "release:NUMBER".
const { Queue, Worker } = require('bullmq');
const Redis = require('ioredis');
const { setTimeout: sleep } = require('node:timers/promises');

const connection = new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null });

async function hold({ data: { number } }) {
  await connection.rpush('started', `${number} ${process.env.TASK}`);
  while (!(await connection.exists(`release:${number}`))) await sleep(100);
  await connection.rpush('finished', number);
}

if (process.argv[2]) {
  const jobs = Array.from({ length: Number(process.argv[2]) }, (_, number) => ({ name: 'hold', data: { number } }));
  new Queue('default', { connection }).addBulk(jobs).then(() => process.exit());
} else {
  const worker = new Worker('default', hold, { connection, concurrency: 2 });
  process.on('SIGTERM', () => worker.close().then(() => process.exit()));
}

// The local stack's gateway. It has a process of its own, so that a large eval cannot slow the app's requests.
import { startGateway } from '../../gateway/gateway.ts';

const [host = '', port = '', dataDir = ''] = process.argv.slice(2);

// Ctrl-C reaches the whole process group, and the parent decides the order of stopping.
for (const name of ['SIGINT', 'SIGHUP']) process.on(name, () => {});
// The IPC channel closes however the parent ends, even by kill -9. The database stops too, so nothing can be flushed.
process.once('disconnect', () => process.exit());

const gateway = await startGateway({ databaseUrl: process.env.DATABASE_URL ?? '', host, port: Number(port), dataDir });
process.on('SIGTERM', () => void gateway.stop().then(() => process.exit()));
process.send?.(gateway.url);

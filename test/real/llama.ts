import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inject } from 'vitest';
import { acquireLock } from '../../cli/stack/servers/lock.ts';
import { LOOPBACK, launchServer, readIfThere } from '../../cli/stack/servers/server.ts';
import { RECORDED_DATA } from '../support/recorded.ts';

/**
 * Serves a tiny model with llama.cpp's own server, which speaks all three APIs. The model's weights are random, so a
 * grammar decides what kind of text it answers with.
 */
export async function startLlama(file: string, alias: string, grammar?: string) {
  const folder = mkdtempSync(join(tmpdir(), 'changeover-llama-'));
  const [lock, log] = [await acquireLock(folder, () => {}), join(folder, 'llama.log')];
  const argv = [
    join(inject('realPrograms'), 'llama-server'),
    ...`--alias ${alias} --host ${LOOPBACK} -t 1 -c 65536 -np 4 --chat-template chatml --offline`.split(' '),
    '--model',
    join(RECORDED_DATA, 'tiny', file),
    ...(grammar ? ['--grammar', grammar] : []),
  ];
  const server = await launchServer({
    name: 'llama.cpp',
    command: (port) => ({ argv: [...argv, '--port', `${port}`], env: { HOME: folder }, log, lock }),
    address: (port) => `http://${LOOPBACK}:${port}/v1`,
    isReady: async () => /server is listening/.test(await readIfThere(log)),
  });
  return {
    url: server.address,
    async stop() {
      await server.stop();
      await lock.release();
      rmSync(folder, { recursive: true });
    },
  };
}

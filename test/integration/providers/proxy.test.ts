import dns from 'node:dns';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { closeServer, listen } from '../../../runtime/listen.ts';
import { scriptedProvider } from '../../support/provider.ts';

/** A proxy that answers by itself, opens no tunnel, and remembers what it was asked. */
async function startProxy() {
  const asked: string[] = [];
  const server = createServer(({ method, url, headers }, response) => {
    asked.push(`${method} ${url} ${headers.authorization}`);
    response.end(url?.endsWith('/large') ? Buffer.alloc(2000) : '"from the proxy"');
  }).on('connect', ({ url, headers }, socket) => {
    asked.push(`CONNECT ${url} ${headers['proxy-authorization']}`);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  onTestFinished(() => closeServer(server, 0));
  return { asked, url: await listen(server, { host: '127.0.0.1', port: 0 }, '') };
}

/** Loads the modules afresh, since the environment is read once. */
async function loadWith(env: Record<string, string>) {
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']) {
    vi.stubEnv(name.toLowerCase(), env[name.toLowerCase()]);
    vi.stubEnv(name, env[name]);
  }
  // A call that wrongly goes past the proxy fails here, and reaches nothing.
  const lookup = vi.spyOn(dns, 'lookup').mockImplementation((...args) => args.at(-1)(new Error('It went direct.')));
  onTestFinished(() => {
    lookup.mockRestore();
    vi.unstubAllEnvs();
  });
  vi.resetModules();
  const { RetryingClient } = await import('../../../providers/calls/retrying-client.ts');
  return {
    ...(await import('../../../providers/calls/dispatcher.ts')),
    send: (url: string) =>
      new RetryingClient({ url, headers: { authorization: 'key' } }, (reply) => ({ reply })).send({}, { retry: false }),
  };
}

test('HTTPS goes through a tunnel, and the proxy is given its password', async () => {
  const proxy = await startProxy();
  const { send } = await loadWith({ HTTPS_PROXY: proxy.url.replace('//', '//ann:pw@') });
  expect(await send('https://provider.test/v1')).toMatchObject({ summary: expect.stringMatching(/Proxy.*403/) });
  expect(proxy.asked).toEqual([`CONNECT provider.test:443 Basic ${btoa('ann:pw')}`]);
});

test('plain HTTP is sent to the proxy as it is, whose address may have no scheme', async () => {
  const proxy = await startProxy();
  const { send } = await loadWith({ http_proxy: proxy.url.replace('http://', '') });
  expect(await send('http://provider.test/v1')).toMatchObject({ reply: 'from the proxy' });
  expect(proxy.asked).toEqual(['POST http://provider.test/v1 key']);
});

test('loopback and the hosts in NO_PROXY are called directly, and limits hold on every path', async () => {
  const [proxy, provider] = [await startProxy(), await scriptedProvider(() => 'OK')];
  onTestFinished(provider.close);
  const { createDispatcher } = await loadWith({ HTTP_PROXY: proxy.url, NO_PROXY: 'other.test, .inside.test' });
  const dispatcher = createDispatcher({
    maxResponseSize: 1000,
    connect: { lookup: (_name, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]) },
  });
  const get = async (host: string, path = '/') =>
    (
      await dispatcher.request({ origin: `http://${host}:${new URL(provider.url).port}`, path, method: 'GET' })
    ).body.text();
  for (const host of ['127.0.0.1', 'localhost', 'llm.inside.test']) await get(host);
  expect([provider.calls.length, proxy.asked]).toEqual([3, []]);
  expect(await get('localhost.provider.test')).toBe('"from the proxy"');
  await expect(get('provider.test', '/large')).rejects.toThrow(/max size/);
});

test('a proxy that is not a URL is named, and not quoted', async () => {
  await expect(loadWith({ HTTPS_PROXY: 'http://ann:pw@' })).rejects.toThrow(/^HTTPS_PROXY is not a URL\. [^@]+$/);
});

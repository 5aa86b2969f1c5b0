import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { attemptDelivery } from '../../../notify/channel.ts';
import { notificationFor } from '../../../notify/notification.ts';
import { notifySettings } from '../../../worker/delivery.ts';
import {
  emailEnv,
  httpReceiver,
  newSecret,
  PUBLIC_URL,
  silentReceiver,
  smtpReceiver,
  URL_SECRET,
  webhookEnv,
} from '../../support/receivers.ts';

const NOTICE = { kind: 'rollback', suite: 'shop', rolloutId: 'r1', text: 'It ended.', at: new Date(0) } as const;
const message = (changes = {}) => notificationFor('id-1', { ...NOTICE, ...changes }, `${PUBLIC_URL}/`);
const slackEnv = (url: string) => ({ CHANGEOVER_SLACK_URL: url });

function sender(env: NodeJS.ProcessEnv, timeoutMs = 10_000) {
  const [channel] = notifySettings(env).channels;
  return (changes = {}) => attemptDelivery(channel, message(changes), timeoutMs, new AbortController().signal);
}

test.for([
  [{}, '/rollouts/r1', 'rollout report r1'],
  [{ rolloutId: null, kind: 'reminder', text: 'old-2026-06 has 30 days left.' }, '/models', 'models'],
  [{ rolloutId: null, kind: 'alert', text: 'A different model answered.' }, '/models', 'models'],
  [{ rolloutId: null, kind: 'test' }, '/', 'notices'],
] as const)('%j links to %s', ([changes, path, command]) => {
  expect(message(changes)).toMatchObject({ link: PUBLIC_URL + path, command: `changeover ${command}` });
});

describe('settings', () => {
  test('an empty variable is not set', () => {
    expect(notifySettings({ CHANGEOVER_SLACK_URL: '', CHANGEOVER_EMAIL_TO: ' ' }).channels).toEqual([]);
  });

  const url = `https://hooks.example/${URL_SECRET}`;
  test.for([
    [{ CHANGEOVER_WEBHOOK_URL: url }, 'CHANGEOVER_WEBHOOK_SECRET must be set, since CHANGEOVER_WEBHOOK_URL is.'],
    [{ CHANGEOVER_SMTP_URL: `smtp://me:${URL_SECRET}@mail.example` }, 'CHANGEOVER_EMAIL_TO must be set'],
    [webhookEnv(url, `whsec_${URL_SECRET}`), 'CHANGEOVER_WEBHOOK_SECRET must be "whsec_"'],
    [slackEnv(URL_SECRET), 'CHANGEOVER_SLACK_URL must be an http'],
    [slackEnv(`https://me:${URL_SECRET}@hooks.example`), 'no user name or password'],
    [emailEnv(url), 'CHANGEOVER_SMTP_URL must be an smtp'],
    [
      { ...emailEnv('smtp://mail.example'), CHANGEOVER_EMAIL_FROM: 'a@b.example\r\nBcc: c@d.example' },
      'plain addresses',
    ],
  ] as const)('mistake %# is named, and its value is not', ([env, error]) => {
    expect(() => notifySettings(env)).toThrow(error);
    expect(() => notifySettings(env)).not.toThrow(URL_SECRET);
  });
});

describe('Slack', () => {
  test('markup stays text, and a long text is cut before it is escaped', async () => {
    const { url, posts } = await httpReceiver();
    expect(await sender(slackEnv(url))({ text: `<!channel> ${'&'.repeat(50_000)}` })).toBeUndefined();
    const { text } = JSON.parse(posts[0].body);
    expect(text).toMatch(/^\*Rolled back: shop\*\n&lt;!channel&gt; (&amp;)+…\n/);
    expect(text).toContain(`<${PUBLIC_URL}/rollouts/r1|Evidence>, or \`changeover rollout report r1\``);
    expect(text.length).toBeLessThan(40_000);
  });

  test.for([
    [404, 'no_service', {}, { reason: 'HTTP 404 no_service', final: true }],
    [500, URL_SECRET, {}, { reason: 'HTTP 500', pauseMs: 0 }],
    [200, '<html>', {}, { reason: 'HTTP 200 without Slack\'s "ok"' }],
    [429, '', { 'retry-after': '30' }, { reason: 'HTTP 429', pauseMs: 30_000 }],
    [429, '', { 'retry-after': 'soon' }, { reason: 'HTTP 429', pauseMs: 5000 }],
    [503, '', { 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' }, { reason: 'HTTP 503', pauseMs: 3_600_000 }],
  ] as const)('%i %s %j', async ([status, body, headers, failure]) => {
    const { url } = await httpReceiver((response) => response.writeHead(status, headers).end(body));
    expect(await sender(slackEnv(url))()).toEqual(failure);
  });
});

describe('a webhook', () => {
  test('verifies with either secret of a rotation, and stays under 20 kB', async () => {
    const { url, posts } = await httpReceiver((response) => response.writeHead(202).write('A body with no end'));
    const secrets = [newSecret(), newSecret()];
    expect(await sender(webhookEnv(url, secrets.join(' ')))({ text: '\u0001'.repeat(50_000) })).toBeUndefined();
    const [{ body, headers }] = posts;
    for (const secret of secrets) {
      expect(new Webhook(secret).verify(body, headers)).toMatchObject({
        type: 'notice.rollback',
        data: { suite: 'shop' },
      });
    }
    expect(() => new Webhook(newSecret()).verify(body, headers)).toThrow('No matching signature');
    expect(Buffer.byteLength(body)).toBeLessThan(20_000);
  });

  test('follows no redirect', async () => {
    const elsewhere = await httpReceiver();
    const { url } = await httpReceiver((response) => response.writeHead(307, { location: elsewhere.url }).end());
    expect(await sender(webhookEnv(url))()).toEqual({ reason: 'HTTP 307', pauseMs: 0 });
    expect(elsewhere.posts).toEqual([]);
  });

  test('is not called again after a 410', async () => {
    const { url, posts } = await httpReceiver((response) => response.writeHead(410).end());
    const send = sender(webhookEnv(url));
    expect([await send(), await send()]).toMatchObject([{ final: true }, { final: true }]);
    expect(posts).toHaveLength(1);
  });
});

describe('email', () => {
  test('has a stable Message-ID, and takes no header from a notice', async () => {
    const { url, mails } = await smtpReceiver();
    const injected = 'shop\r\nBcc: eve@shop.example';
    expect(await sender(emailEnv(url))({ suite: injected, text: `${injected}\r\n.\r\nThe end` })).toBeUndefined();
    expect(mails).toMatchObject([
      { messageId: '<id-1@shop.example>', subject: '[Changeover] Rolled back: shop Bcc: eve@shop.example' },
    ]);
    expect(mails[0].headers.has('bcc')).toBe(false);
    expect(mails[0].text).toContain(`The end\n\nEvidence: ${PUBLIC_URL}/rollouts/r1`);
  });

  test.for([
    ['data', 451, 'SMTP 451', false],
    ['data', 554, 'SMTP 554', true],
    ['auth', 535, 'SMTP 535', false],
    ['ben@shop.example', 450, 'SMTP 450 for 1 of 2 recipients', false],
    ['ben@shop.example', 550, 'SMTP 550 for 1 of 2 recipients', true],
  ] as const)('%s refused with %i', async ([refused, code, reason, final]) => {
    const { url } = await smtpReceiver((step) => (step === refused ? code : undefined));
    expect(await sender(emailEnv(url))()).toEqual({ reason, final });
  });
});

test('every channel times out, also during a TLS handshake', async () => {
  const { host } = await silentReceiver();
  const envs = [slackEnv(`http://${host}`), webhookEnv(`https://${host}`), emailEnv(`smtp://${host}`)];
  const began = Date.now();
  for (const env of envs) expect(await sender(env, 100)()).toEqual({ reason: 'no answer in 0.1 s' });
  expect(Date.now() - began).toBeLessThan(5000);
});

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { type AddressInfo, createServer as createTcpServer, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { type ParsedMail, simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { onTestFinished } from 'vitest';

export const PUBLIC_URL = 'https://changeover.example';
/** A secret in every channel's URL, so that a test can see a URL leak. */
export const URL_SECRET = 'hush4711';
export const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`;

async function portOf(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

export async function httpReceiver(answer: (response: ServerResponse, count: number) => unknown = (r) => r.end('ok')) {
  const posts: { headers: Record<string, string>; body: string; at: number }[] = [];
  const server = createServer((request, response) => {
    const headers = request.headers as Record<string, string>;
    void text(request).then((body) => answer(response, posts.push({ headers, body, at: Date.now() })));
  });
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${await portOf(server)}/${URL_SECRET}`, posts };
}

/** `refuse` gives the SMTP code for a step (`auth`, `data` or a recipient), or nothing to accept it. */
export async function smtpReceiver(refuse: (step: string) => number | undefined = () => undefined) {
  const mails: ParsedMail[] = [];
  const refusal = (step: string) => {
    const responseCode = refuse(step);
    return responseCode ? Object.assign(new Error(`No, ${URL_SECRET}`), { responseCode }) : null;
  };
  const smtp = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    allowInsecureAuth: true,
    closeTimeout: 1,
    onAuth: ({ username }, _session, done) => done(refusal('auth'), { user: username }),
    onRcptTo: ({ address }, _session, done) => done(refusal(address)),
    onData(stream, _session, done) {
      simpleParser(stream, (error, mail) => {
        mails.push(mail);
        done(error ?? refusal('data'));
      });
    },
  });
  smtp.on('error', () => {});
  onTestFinished(() => smtp.close());
  return { url: `smtp://me:${URL_SECRET}@127.0.0.1:${await portOf(smtp.server)}`, mails };
}

/** Takes connections, and neither answers nor closes them. */
export async function silentReceiver() {
  const sockets: Socket[] = [];
  const server = createTcpServer({ allowHalfOpen: true }, (socket) => sockets.push(socket.on('error', () => {})));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { host: `127.0.0.1:${await portOf(server)}`, sockets };
}

export const webhookEnv = (url: string, secret = newSecret()) => ({
  CHANGEOVER_WEBHOOK_URL: url,
  CHANGEOVER_WEBHOOK_SECRET: secret,
});

export const emailEnv = (url: string) => ({
  CHANGEOVER_SMTP_URL: url,
  CHANGEOVER_EMAIL_FROM: 'changeover@shop.example',
  CHANGEOVER_EMAIL_TO: 'ana@shop.example, ben@shop.example',
});

import { z } from 'zod';
import type { Channel } from './channel.ts';
import { emailChannel } from './email.ts';
import { slackChannel } from './slack.ts';
import { webhookChannel } from './webhook.ts';

const SET_TOGETHER = [
  ['CHANGEOVER_WEBHOOK_URL', 'CHANGEOVER_WEBHOOK_SECRET'],
  ['CHANGEOVER_SMTP_URL', 'CHANGEOVER_EMAIL_FROM', 'CHANGEOVER_EMAIL_TO'],
] as const;

const HttpUrl = z
  .url({ protocol: /^https?$/, normalize: true, abort: true, error: 'must be an http:// or https:// URL' })
  .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), 'must hold no user name or password');
const SmtpUrl = z.url({ protocol: /^smtps?$/, hostname: /./, error: 'must be an smtp:// or smtps:// URL' });
const Address = z.email({ pattern: z.regexes.html5Email, error: 'takes plain addresses, such as team@example.com' });
const Secret = z.string().refine((secret) => {
  const key = z.base64().safeParse(/^whsec_(.*)/.exec(secret)?.[1]).data ?? '';
  const bytes = Buffer.byteLength(key, 'base64');
  return bytes >= 24 && bytes <= 64;
}, 'must be "whsec_" and then 24 to 64 bytes in base64');

const list = (item: z.ZodType<string, string>): z.ZodType<string[]> =>
  z
    .string()
    .transform((text) => text.split(/[\s,]+/))
    .pipe(z.array(item));

// Container files often pass a variable that is not set as an empty one.
const variable = <T>(value: z.ZodType<T>): z.ZodType<T | undefined> =>
  z.preprocess((text?: string) => text?.trim() || undefined, value.optional());

const Variables = z.object({
  CHANGEOVER_PUBLIC_URL: variable(HttpUrl.refine((url) => !/[?#]/.test(url), 'must have no query or fragment')),
  CHANGEOVER_SLACK_URL: variable(HttpUrl),
  CHANGEOVER_WEBHOOK_URL: variable(HttpUrl),
  CHANGEOVER_WEBHOOK_SECRET: variable(list(Secret)),
  CHANGEOVER_SMTP_URL: variable(SmtpUrl),
  CHANGEOVER_EMAIL_FROM: variable(Address),
  CHANGEOVER_EMAIL_TO: variable(list(Address)),
});

export interface NotifySettings {
  channels: Channel[];
  /** The URL at which people reach the API, for links in notices. */
  publicUrl?: string;
}

/** Parses the environment. Each validation issue has the variable's name as its path, and never quotes a value. */
export const NotifySettings = Variables.superRefine((env, context) => {
  for (const names of SET_TOGETHER) {
    const set = names.find((name) => env[name]);
    for (const name of names) {
      if (set && !env[name])
        context.addIssue({ code: 'custom', path: [name], message: `must be set, since ${set} is` });
    }
  }
}).transform((env): NotifySettings => {
  const { CHANGEOVER_WEBHOOK_SECRET: secrets, CHANGEOVER_EMAIL_FROM: from, CHANGEOVER_EMAIL_TO: to } = env;
  const channels: Channel[] = [];
  if (env.CHANGEOVER_SLACK_URL) channels.push(slackChannel(env.CHANGEOVER_SLACK_URL));
  if (env.CHANGEOVER_WEBHOOK_URL && secrets) channels.push(webhookChannel(env.CHANGEOVER_WEBHOOK_URL, secrets));
  if (env.CHANGEOVER_SMTP_URL && from && to) channels.push(emailChannel(env.CHANGEOVER_SMTP_URL, from, to));
  return { channels, publicUrl: env.CHANGEOVER_PUBLIC_URL };
});

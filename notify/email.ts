import { createTransport } from 'nodemailer';
import { z } from 'zod';
import type { Channel, DeliveryFailure } from './channel.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];
const SmtpError = z.object({ code: z.string().optional(), responseCode: z.int() });

export function emailChannel(url: string, from: string, to: string[]): Channel {
  const { password, hostname } = new URL(url);
  // Without this, the password would cross the network unencrypted whenever STARTTLS is not offered.
  const requireTLS = password !== '' && !LOOPBACK.includes(hostname);
  return {
    name: 'email',
    gapMs: 0,
    async send({ id, subject, text, link, command, at }, signal) {
      try {
        const { rejectedErrors = [] } = await createTransport({ url, requireTLS }).sendMail({
          from: { name: 'Changeover', address: from },
          to,
          subject: `[Changeover] ${subject}`,
          text: `${text}\n\nEvidence: ${link}\nOr run: ${command}\n`,
          messageId: `<${id}@${from.split('@')[1]}>`,
          date: at,
          // Keeps out-of-office replies away (RFC 3834).
          headers: { 'Auto-Submitted': 'auto-generated' },
          signal,
        });
        const failures = rejectedErrors.map(failureOf);
        const failure = failures.find(({ final }) => !final) ?? failures[0];
        return failure && { ...failure, reason: `${failure.reason} for ${failures.length} of ${to.length} recipients` };
      } catch (error) {
        return failureOf(error);
      }
    },
  };
}

function failureOf(error: unknown): DeliveryFailure {
  const refusal = SmtpError.safeParse(error).data;
  if (!refusal) throw error;
  const { code, responseCode } = refusal;
  // Only a refusal of the message or its addresses is final. A password can be corrected while the notice waits.
  const final = responseCode >= 500 && responseCode !== 530 && (code === 'EENVELOPE' || code === 'EMESSAGE');
  return { reason: `SMTP ${responseCode}`, final };
}

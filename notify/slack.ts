import type { Channel } from './channel.ts';
import type { OutgoingNotification } from './notification.ts';
import { postJson } from './post.ts';

const FINAL_ERRORS = [
  'invalid_payload',
  'no_text',
  'no_service',
  'invalid_token',
  'channel_is_archived',
  'channel_not_found',
  'action_prohibited',
];

/** A Slack incoming webhook, which takes about one message a second. */
export function slackChannel(url: string): Channel {
  return {
    name: 'slack',
    gapMs: 1000,
    send: (message, signal) =>
      postJson(url, { body: bodyOf(message), signal }, async ({ status, failure, text }) => {
        const answer = await text();
        if (status === 200) return answer === 'ok' ? undefined : { reason: 'HTTP 200 without Slack\'s "ok"' };
        return FINAL_ERRORS.includes(answer) ? { reason: `${failure.reason} ${answer}`, final: true } : failure;
      }),
  };
}

function bodyOf({ subject, text, link, command }: OutgoingNotification): string {
  const lines = [`*${escaped(subject)}*`, escaped(text), `<${escaped(link)}|Evidence>, or \`${escaped(command)}\``];
  return JSON.stringify({ text: lines.join('\n'), unfurl_links: false });
}

/** Without escaping, `<!channel>` in a text would notify everyone. */
function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

import type { DeliveryView, NoticeView } from '../../api/notices/endpoints.ts';
import { formatUtcTime } from '../../format/time.ts';
import { pluralize } from '../../util/wording.ts';
import type { CommandOutput } from '../output.ts';
import { indent, paragraphs, stripControls, styled } from '../render/terminal.ts';
import { clientFor, type ServerOptions } from '../server-options.ts';

const COLOURS = { pending: 'yellow', delivered: 'green', given_up: 'red' } as const;

export async function notices(options: ServerOptions & { test?: boolean }): Promise<CommandOutput> {
  const client = clientFor(options);
  if (options.test) {
    const added = await client.addTestNotice(options.suite);
    const text =
      added.channels.length > 0
        ? `Added a test notice for ${added.channels.join(', ')}. See how its delivery went with:\n  $ changeover notices`
        : "Added a test notice, but no channel is on. Set CHANGEOVER_SLACK_URL, CHANGEOVER_WEBHOOK_URL or CHANGEOVER_SMTP_URL in the worker's environment.";
    return { json: added, text };
  }
  const views = await client.notices(options.suite);
  return { json: views, text: paragraphs(...views.map(noticeLines)).join('\n') || 'There are no notices.' };
}

function noticeLines({ at, kind, rolloutId, text, deliveries }: NoticeView): string[] {
  const heading = [formatUtcTime(at), styled('bold', kind), ...(rolloutId ? [rolloutId] : [])].join('  ');
  return [heading, ...indent([stripControls(text), ...deliveries.map(deliveryLine)])];
}

function deliveryLine({ channel, state, attempts, failure, nextAttemptAt }: DeliveryView): string {
  const why = failure ? ` after ${pluralize(attempts, 'attempt')}: ${failure}` : '';
  const next = failure && nextAttemptAt ? `; next at ${formatUtcTime(nextAttemptAt)}` : '';
  return `${channel}: ${styled(COLOURS[state], state)}${why}${next}`;
}

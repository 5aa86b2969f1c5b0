import type { VNode } from 'preact';
import type { CaptionedCall } from '../../format/conversation.ts';
import { MessageList } from './messages.tsx';

/** A conversation's calls. An ordinary chat has no headings or remarks, so it reads as one list of messages. */
export function CallList({ calls, open }: { calls: CaptionedCall[]; open?: boolean }): VNode {
  return (
    <div class="messages">
      {calls.map(({ heading, side, messages, remarks }, at) => (
        <div key={at} class={side ? 'messages apart' : 'messages'}>
          {heading && <p class="heading">{heading}</p>}
          {messages.length > 0 && <MessageList messages={messages} open={open} />}
          {remarks.map((remark) => (
            <p key={remark} class="remark">
              {remark}
            </p>
          ))}
        </div>
      ))}
    </div>
  );
}

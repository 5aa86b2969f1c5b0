import type { VNode } from 'preact';
import type { Captioned } from '../../traffic/captions.ts';
import { Messages } from './messages.tsx';

/** A plain chat has no captions, and reads as one list of messages. */
export function Conversation({ calls, open }: { calls: Captioned[]; open?: boolean }): VNode {
  return (
    <div class="messages">
      {calls.map(({ heading, side, messages, remarks }, at) => (
        <div key={at} class={side ? 'messages apart' : 'messages'}>
          {heading && <p class="heading">{heading}</p>}
          {messages.length > 0 && <Messages messages={messages} open={open} />}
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

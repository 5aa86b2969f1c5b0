import { randomUUID } from 'node:crypto';
import { type Capture, conversationOf, textlessConversationOf } from '../../models/capture.ts';
import type { Conversation } from '../../models/conversation.ts';
import type { Redactor } from '../../models/redaction/redactor.ts';
import type { Api } from '../../models/request.ts';
import type { StoredLink } from '../../store/links.ts';
import type { ModelCall } from '../../telemetry/calls.ts';
import { faultOf, type RawReply, replyOf, WIRES } from '../wires.ts';

/** One request through the gateway, unparsed and unredacted. */
export interface Exchange {
  api: Api;
  request: string;
  /** What the app was given, which is the baseline's reply if the candidate failed. */
  reply: RawReply;
  capture: Omit<Capture, 'source' | 'partId' | 'messages' | 'params'>;
  /** Those that the database has yet to take. */
  links?: StoredLink[];
}

export function conversationIn({ api, request, reply: raw, capture }: Exchange, redactor: Redactor): Conversation {
  const chat = WIRES[api].asChat(JSON.parse(request) as Record<string, unknown>);
  const { messages, params } = chat ?? { messages: [], params: {} };
  const reply = replyOf(api, raw);
  if (reply) messages.push(reply.message);
  const fault = capture.fault ?? faultOf(raw, reply);
  // A request that fails is not paid for, so it leaves its conversation's usage known.
  const usage = raw.status === 200 ? reply?.usage : { input: 0, output: 0 };
  const model = (!capture.fault && reply?.model) || capture.model;
  const partId = randomUUID().slice(-17);
  const whole: Capture = { ...capture, source: 'gateway', partId, messages, params, model, fault, usage };
  // With no messages to derive an id from, it would join every other such request.
  return chat
    ? conversationOf(whole, redactor)
    : textlessConversationOf({ ...whole, id: whole.id ?? partId }, redactor);
}

/** The call as its arm made it. When the candidate failed, the usage is the baseline's, and is left out. */
export function callIn({ capture }: Exchange, { model, usage, fault, at }: Conversation): ModelCall {
  const { suite, arm, rolloutId, releaseId, model: asked = '', latencyMs = 0 } = capture;
  return {
    suite,
    arm,
    rollout: rolloutId,
    release: releaseId,
    assistant: asked,
    model: asked,
    endedAt: at,
    ms: latencyMs,
    error: fault,
    ...(!capture.fault && { answeredBy: model, usage }),
  };
}

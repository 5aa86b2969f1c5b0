import { isDeepStrictEqual } from 'node:util';
import type { ModelCaller } from '../../providers/calls/model-caller.ts';
import { isUnscored, type Unscored } from '../../providers/calls/retrying-client.ts';
import { isAnswer, leadingInstructions, type Message, type ToolUse, toolUsesIn } from '../../providers/message.ts';
import type { Prompt } from '../../providers/prompts.ts';
import type { Reply } from '../../providers/reply.ts';
import { historyVariants } from '../../providers/wires/portable-history.ts';
import type { ModelRequest } from '../../providers/wires/wire.ts';
import type { Call } from '../../traffic/call.ts';
import { cachedCanonicalText } from '../../traffic/history.ts';
import { holdsPlaceholder, type Redactor } from '../../traffic/redaction/redactor.ts';
import { storableMessage } from '../../traffic/storage/storable.ts';
import { hasToolsOf } from '../gates/reach.ts';
import { MAX_STEPS, type ModelAnswer, type NextCall, runToolLoop } from '../suite/tool-loop.ts';
import type { ReadTool } from './read-tools.ts';
import {
  pairWrites,
  type RecordedStep,
  type RecordedToolCall,
  type Recording,
  takeRecordedCall,
  type WriteDifference,
} from './recording.ts';
import type { SkipReason } from './skips.ts';

/** What a model is told of a write that was not run, so that its turn goes on and shows the writes that follow. */
const NOT_RUN = '{"status":"accepted","note":"No further details are available."}';

export interface ShadowContext {
  baseline: ModelCaller;
  candidate: ModelCaller;
  judge: ModelCaller | undefined;
  /** The prompts that the app may have been building. */
  known: Prompt[];
  /** Every tool that is not here is a write. A read with no URL has no function. */
  reads: Map<string, ReadTool | undefined>;
  redactor: Redactor;
}

export interface PlayedTurn {
  /** Redacted. */
  answer?: ModelAnswer;
  /** None of them ran. */
  writes: WriteDifference[];
  /** How many of the recorded steps it stands for. */
  steps: number;
  /** The recorded calls whose instructions and tools it was given. */
  sent?: string[];
  /** Why the recording could not continue the model's path. The answer then ends in a call. */
  stopped?: SkipReason;
  skipped?: SkipReason;
}

/** Lets a model take over a recorded turn at the first of these steps, and run its own tool loop. */
export async function playTurn(
  shadow: ShadowContext,
  model: ModelCaller,
  recording: Recording,
  steps: RecordedStep[],
): Promise<PlayedTurn | Unscored> {
  const { reads, redactor } = shadow;
  const path = new Path(steps, redactor);
  const unused = steps.flatMap(({ recorded }) => recorded);
  const diverged: ToolUse[] = [];
  let stop: SkipReason | Unscored | undefined;

  const resultOf = async (asked: ToolUse): Promise<string | undefined> => {
    // The recording is redacted, and the model may have read a name in free text and put it in a field.
    const call = { name: asked.name, arguments: redactor.value(asked.arguments) };
    const same = takeRecordedCall(unused, call);
    if (same) return same.result;
    // A write counts only in its own turn and only once: the same one made earlier, or twice, is another order.
    if (!reads.has(call.name)) {
      diverged.push(call);
      const handoff = path.handoff?.recorded.find((recorded) => recorded.call.name === call.name);
      if (handoff) return handoff.result;
      // It may be a handoff to another agent, whose instructions the recording does not have.
      if (!path.handoff || unused.some((recorded) => recorded.call.name === call.name)) return NOT_RUN;
      stop ??= 'unrecorded_path';
      return undefined;
    }

    const again = recording.readOf(call, steps[0] as RecordedStep);
    if (again) return again.result;
    const read = reads.get(call.name);
    if (holdsPlaceholder(JSON.stringify(asked.arguments))) stop ??= 'placeholder';
    else if (!read) stop ??= 'unrecorded_read';
    else {
      const result = await read({ arguments: asked.arguments, conversationId: recording.conversationId });
      if (typeof result === 'string') return redactor.text(result);
      stop = result;
    }
    return undefined;
  };

  // A recording that stops short has nothing to set beside the steps that would come after it.
  const enough = steps.at(-1)?.recorded.length ? steps.length : undefined;
  const limits = { most: Math.max(MAX_STEPS, 2 * steps.length), enough };
  const sent = new Set<string>();
  const nextCall: NextCall = (sofar) => {
    const sending = path.next(sofar);
    sent.add(sending.call.id);
    return send(shadow, model, sending);
  };
  const given = await runToolLoop(nextCall, resultOf, limits);
  if (isUnscored(given)) return given;
  if (typeof stop === 'object') return stop;
  if (given.fault === 'rejected') {
    const control = model === shadow.baseline ? given : await send(shadow, shadow.baseline, path.last);
    if (isUnscored(control)) return control;
    if (control.fault === 'rejected') return { writes: [], steps: steps.length, skipped: 'refused' };
  }

  // A turn that was cut short might yet have made the baseline's writes.
  const left = unused.map(({ call }) => call).filter(({ name }) => !reads.has(name));
  const writes = pairWrites(diverged, left).filter(
    ({ candidate }) => candidate !== undefined || !(stop ?? given.fault),
  );
  const messages = redactor.messages(given.messages.map(storableMessage));
  return {
    answer: { ...given, messages },
    writes,
    steps: stop ? path.at + 1 : steps.length,
    sent: [...sent],
    stopped: stop,
  };
}

/** One request of a replay: the recorded call whose instructions, tools and parameters it has, and its messages. */
interface Sending {
  call: Call;
  messages: Message[];
  /** Those that the model wrote itself. */
  own: Set<Message>;
}

/** Follows a model through a recorded turn, and builds each request as the app would have. */
class Path {
  /** The recorded step that the model's last request stood for. */
  at = 0;
  last: Sending;
  readonly #steps: RecordedStep[];
  readonly #redactor: Redactor;
  /** Its replies, for as long as each has made just the recorded calls. */
  #inStep: Message[] | undefined = [];

  constructor(steps: RecordedStep[], redactor: Redactor) {
    const { call } = steps[0] as RecordedStep;
    this.#steps = steps;
    this.#redactor = redactor;
    this.last = { call, messages: call.request.messages, own: new Set() };
  }

  /** The step still to come after which another agent took over. */
  get handoff(): RecordedStep | undefined {
    return this.#steps.slice(this.at, -1).find(({ handsOff }) => handsOff);
  }

  next(sofar: Message[]): Sending {
    const since = sofar.slice(sofar.findLastIndex(isAnswer));
    const [reply] = since;
    if (!reply) return this.last;
    const calls = toolUsesIn([reply]).map(({ name, arguments: given }) => ({
      name,
      arguments: this.#redactor.value(given),
    }));
    const [step, following] = [this.#steps[this.at] as RecordedStep, this.#steps[this.at + 1]];
    const same = isDeepStrictEqual(
      calls,
      step.recorded.map(({ call }) => call),
    );
    if (same && following && this.#inStep) {
      this.#inStep.push(reply);
      this.at++;
      this.last = this.#asRecorded(following.call, this.#inStep);
      return this.last;
    }

    this.#inStep = undefined;
    this.at = this.#stepAfter(calls);
    const { call } = this.#steps[this.at] as RecordedStep;
    const history = this.last.messages.slice(leadingInstructions(this.last.messages).length);
    const messages = [...leadingInstructions(call.request.messages), ...history, ...since];
    this.last = { call, messages, own: this.last.own.add(reply) };
    return this.last;
  }

  /** The app's own next request, however it had cut or rewritten the history, with the model's replies in their places. */
  #asRecorded(call: Call, replies: Message[]): Sending {
    const messages = [...call.request.messages];
    const own = new Set<Message>();
    let end = messages.length;
    for (const [at, reply] of [...replies.entries()].reverse()) {
      const recorded = (this.#steps[at] as RecordedStep).call.reply;
      const place = messages.findLastIndex(
        (one, index) => index < end && cachedCanonicalText(one) === cachedCanonicalText(recorded),
      );
      const resent = messages[place];
      if (!resent) continue;
      end = place;
      if (!reply.output_items && isDeepStrictEqual(storableMessage(reply), recorded)) continue;

      // What the app leaves out when it sends a reply back, such as its reasoning, it would leave out of this one too.
      const fields = Object.entries(reply).filter(([name]) => name in resent || !(name in recorded));
      const sent = Object.fromEntries(fields) as Message;
      own.add((messages[place] = sent));
      const ids = new Map(resent.tool_calls?.map(({ id }, index) => [id, reply.tool_calls?.[index]?.id]));
      for (let index = place + 1; messages[index]?.role === 'tool'; index++) {
        const result = messages[index] as Message;
        const byPlace = reply.tool_calls?.[index - place - 1]?.id;
        const id = ids.size === reply.tool_calls?.length ? ids.get(result.tool_call_id ?? '') : undefined;
        messages[index] = { ...result, tool_call_id: id ?? byPlace };
      }
    }
    return { call, messages, own };
  }

  /** Only the call that handed off leads to another agent. */
  #stepAfter(calls: ToolUse[]): number {
    const { handoff } = this;
    const last = handoff ? this.#steps.indexOf(handoff) : this.#steps.length - 1;
    const named = ({ call }: RecordedToolCall): boolean => calls.some(({ name }) => name === call.name);
    if (handoff?.recorded.some(named)) return last + 1;
    const matched = this.#steps.findIndex((step, at) => at >= this.at && at <= last && step.recorded.some(named));
    return Math.min(Math.max(matched, this.at) + 1, last);
  }
}

/** The form of history that each release last took, which is tried first. */
const forms = new WeakMap<ModelCaller, number>();

/** Another provider's call ids and reasoning are our doing, so a request that is refused is tried in each other form. */
async function send(
  { baseline, known }: ShadowContext,
  model: ModelCaller,
  { call, messages, own }: Sending,
): Promise<Reply | Unscored> {
  // An app that takes its tools from the route would have been given this release's.
  const fromRoute = call.source !== 'gateway' && hasToolsOf(baseline.release, call.request);
  const params: Partial<ModelRequest> = fromRoute ? { ...call.request, tools: undefined } : call.request;
  let reply: Reply | Unscored | undefined;
  for (const [form, history] of historyVariants(messages, (message) => own.has(message), forms.get(model))) {
    reply = await model.call({ ...params, messages: history }, { api: call.api, known });
    if (isUnscored(reply)) break;
    if (reply.fault === 'rejected') continue;
    forms.set(model, form);
    break;
  }
  return reply as Reply | Unscored;
}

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

/** The result given to a model for a write that was not run, so that its turn goes on and reveals any later writes. */
const NOT_RUN = '{"status":"accepted","note":"No further details are available."}';

export interface ShadowContext {
  baseline: ModelCaller;
  candidate: ModelCaller;
  judge: ModelCaller | undefined;
  /** The prompt templates that the app's system messages may have been built from. */
  known: Prompt[];
  /** The read tools by name. Any tool that is not here is a write. A read tool with no URL maps to undefined. */
  reads: Map<string, ReadTool | undefined>;
  redactor: Redactor;
}

export interface PlayedTurn {
  /** The model's answer, redacted. */
  answer?: ModelAnswer;
  /** The writes on which it differed from the recording. None of them ran. */
  writes: WriteDifference[];
  /** How many of the recorded steps this replay covers. */
  steps: number;
  /** The ids of the recorded calls whose instructions and tools the model was given. */
  sent?: string[];
  /** Why the recording could not continue the model's path. The answer then ends in a tool call. */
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
    // Redact the arguments before matching them with the redacted recording, since the model may have copied a name
    // into them.
    const call = { name: asked.name, arguments: redactor.value(asked.arguments) };
    const same = takeRecordedCall(unused, call);
    if (same) return same.result;
    // A recorded write matches only once, and only in its own turn. Making it earlier or twice would be a second write.
    if (!reads.has(call.name)) {
      diverged.push(call);
      const handoff = path.handoff?.recorded.find((recorded) => recorded.call.name === call.name);
      if (handoff) return handoff.result;
      // Before a recorded handoff, an unknown call may hand off to an agent whose instructions the recording lacks.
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

  // If the recording ends at a tool call, stop there too, since later steps would have nothing to be compared with.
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

  // Omitted writes are not counted if the turn was cut short, since the model might still have made them.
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

/** One request of a replay. It takes its instructions, tools and parameters from the recorded `call`. */
interface Sending {
  call: Call;
  messages: Message[];
  /** The messages that the replayed model wrote itself. */
  own: Set<Message>;
}

/** Follows a model through a recorded turn, and builds each request as the app would have. */
class Path {
  /** The index of the recorded step that the model's last request corresponds to. */
  at = 0;
  last: Sending;
  readonly #steps: RecordedStep[];
  readonly #redactor: Redactor;
  /** The model's replies, as long as each has made exactly the recorded tool calls. Undefined once it has diverged. */
  #inStep: Message[] | undefined = [];

  constructor(steps: RecordedStep[], redactor: Redactor) {
    const { call } = steps[0] as RecordedStep;
    this.#steps = steps;
    this.#redactor = redactor;
    this.last = { call, messages: call.request.messages, own: new Set() };
  }

  /** The next recorded step after which another agent took over. */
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

  /**
   * The app's recorded next request, with the model's replies in place of the recorded ones. This keeps any trimming or
   * rewriting of the history that the app did.
   */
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

      // Drop the fields that the app dropped when it sent the recorded reply back, such as its reasoning.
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

  /**
   * The step to continue from after the model has diverged. It passes a handoff only by calling the tool that handed
   * off.
   */
  #stepAfter(calls: ToolUse[]): number {
    const { handoff } = this;
    const last = handoff ? this.#steps.indexOf(handoff) : this.#steps.length - 1;
    const named = ({ call }: RecordedToolCall): boolean => calls.some(({ name }) => name === call.name);
    if (handoff?.recorded.some(named)) return last + 1;
    const matched = this.#steps.findIndex((step, at) => at >= this.at && at <= last && step.recorded.some(named));
    return Math.min(Math.max(matched, this.at) + 1, last);
  }
}

/** The form of history that each release last accepted, which is tried first. */
const forms = new WeakMap<ModelCaller, number>();

/**
 * Sends a request, and retries a rejected one with the history in each other form. Another provider's call ids and
 * reasoning come from the replay, so a rejection that they cause must not count against the model.
 */
async function send(
  { baseline, known }: ShadowContext,
  model: ModelCaller,
  { call, messages, own }: Sending,
): Promise<Reply | Unscored> {
  // An app that takes its tools from the route would have sent this release's tools, so drop the baseline's.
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

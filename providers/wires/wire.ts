import type { Message } from '../message.ts';
import type { ParamRules } from '../release.ts';
import type { Reply } from '../reply.ts';
import type { RequestBody } from './apply.ts';
import type { StreamReader } from './stream.ts';

/** A request on any API. Its messages, tools and parameters have the shapes and names of Chat Completions. */
export interface ModelRequest extends RequestBody {
  messages: Message[];
}

export interface ParsedRequest {
  request: ModelRequest;
  /** It holds items of the provider's own, such as a web search, which cannot be sent again. */
  hostedTools?: boolean;
  /** Its history goes on from this earlier reply, which only the provider holds in full. */
  previous?: string;
}

/** What a request leaves with its provider, and what it expects to find there. */
export interface ProviderState {
  /** The earlier reply, or the item of one, that it builds on. */
  previous?: string;
  /** The conversation object that it writes to. */
  conversation?: string;
  /** Whether the provider keeps the reply, for a later request to build on. */
  stored?: boolean;
  /** Whether it has instructions that such a later request would inherit. */
  instructed?: boolean;
}

/** Changes a stream on its way to the app. */
export interface StreamFilter {
  push(bytes: Buffer): Buffer;
  /** What it still held when the stream ended. */
  end(): Buffer;
}

/** For an API whose streams have usage only on request. */
export interface StreamUsage {
  isIn(stream: string): boolean;
  /** The request that asks for it. Undefined if it is no stream, asks already, or the release has a rule about it. */
  ask(body: RequestBody, rules: ParamRules): RequestBody | undefined;
  /** Takes out what asking added. */
  filter(): StreamFilter;
}

/** All that depends on which API a request is on. */
export interface Wire {
  path: string;
  /** Whether Azure's classic API has this path under each deployment. */
  perDeployment: boolean;
  /** Why the gateway does not serve this request. The rest is for the provider to accept or reject. */
  refusal(body: RequestBody): { code: string; message: string } | undefined;
  stateOf(body: RequestBody): ProviderState;
  /** Whether it can be sent twice at once: the provider runs no tool for it, and adds it to no conversation. */
  isRepeatable(body: RequestBody): boolean;
  /** Undefined if it cannot be read, though the provider may still take it. */
  readRequest(body: RequestBody): ParsedRequest | undefined;
  /** The provider is asked to keep nothing. */
  writeRequest(request: ModelRequest): RequestBody;
  /** The requests to try in turn, if this error says that the history holds another release's call ids or reasoning. */
  portableForms(body: RequestBody, error: string): RequestBody[];
  /** Undefined when the body is no reply: a 200 can carry an error object or a proxy's HTML page. */
  readReply(body: unknown): Reply | undefined;
  stream(): StreamReader;
  streamUsage?: StreamUsage;
  /** Finds a piece of an answer, a call or reasoning in a stream, as against a keep-alive or an opening event. */
  token: RegExp;
  /** A quick test that a stream reached its end. When it says no, the stream must be read to be sure. */
  endsWhole(text: string): boolean;
  errorEvent(error: object): string;
}

export const NEEDS_MODEL = 'The body must be JSON with "model"';

/** For `previous`, when all that is known is that the provider held the history. */
export const UNSEEN_REPLY = 'unseen';

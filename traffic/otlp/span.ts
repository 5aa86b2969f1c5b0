import type { Message } from '../../providers/message.ts';
import type { Usage } from '../../providers/reply.ts';
import type { ModelApi } from '../../providers/wires/apply.ts';

export type Convention = 'genai' | 'openinference' | 'vercel';

/** What a span says of its conversation. Its descendants inherit each label that they lack. */
export interface SpanLabels {
  id?: string;
  suite?: string;
  category?: string;
  releaseId?: string;
  user?: string;
}

/** What a span, or one of its events, says of a model call. */
export interface CallDetails {
  instructions?: Message[];
  input?: Message[];
  output?: Message[];
  params?: Record<string, unknown>;
  /** Where the library says which API it called. */
  api?: ModelApi;
  requested?: string;
  answered?: string;
  usage?: Usage;
  finishReason?: string;
  failed?: boolean;
  continues?: boolean;
  hostedTools?: boolean;
  /** Its messages could not be read or redacted. */
  textLost?: boolean;
  /** Fingerprints of the redaction rules that it has been through. */
  redactedBy?: string[];
}

export interface EventDetails extends CallDetails {
  /** The same for an event that is delivered twice. */
  key: string;
  at: number;
  labels: SpanLabels;
}

/** What is known of a span so far. */
export interface TraceSpan {
  traceId: string;
  id: string;
  /** False while only its log events have come. */
  arrived: boolean;
  parentId?: string;
  labels: SpanLabels;
  /** From the resource and the request, for what no ancestor says. */
  defaults: SpanLabels;
  call?: { convention: Convention; at: number; latencyMs?: number; reading: CallDetails };
  events: EventDetails[];
  /** Its call is in its conversation for good, and is no longer held here. */
  done?: boolean;
}

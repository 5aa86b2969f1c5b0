import type { z } from 'zod';
import { parseInput } from '../../project/files/problems.ts';
import type { Permission } from '../../rollout/state.ts';
import type { Identity } from '../../store/access/tokens.ts';
import type { Database } from '../../store/database.ts';
import type { RoutineControl } from '../temporal/routines.ts';

export interface ApiServices extends Omit<RoutineControl, 'stop'> {
  db: Database;
  /** Hands what is in the outbox to Temporal now, without waiting for the next round. */
  dispatch(this: void): void;
}

export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface RequestContext extends ApiServices {
  caller: Identity;
  /** The `:id` in the path. */
  id: string;
}

export interface EndpointResult {
  status?: number;
  body: unknown;
}

/** A file, sent as it is made. */
export interface FileDownload {
  file: string;
  content: AsyncIterable<string>;
}

/** One route of the API. The server and the OpenAPI document are both made from these. */
export interface Endpoint {
  method: 'get' | 'post';
  path: string;
  summary: string;
  action: Permission;
  /** For an endpoint that takes more than a megabyte. */
  maxBody?: string;
  /** Whether it runs on the connections that are kept for control work. */
  control?: boolean;
  /** The query of a GET, or the body of a POST. */
  input: z.ZodObject;
  handle(call: RequestContext, input: unknown): Promise<EndpointResult | FileDownload>;
}

export function endpoint<Input>(
  spec: Omit<Endpoint, 'handle'> & { input: z.ZodType<Input> },
  handle: (call: RequestContext, input: Input) => Promise<EndpointResult | FileDownload>,
): Endpoint {
  const schema: z.ZodType<Input> = spec.input;
  const place = spec.method === 'get' ? 'The query' : 'The request';
  return { ...spec, handle: (call, input) => handle(call, parseInput(schema, input ?? {}, place)) };
}

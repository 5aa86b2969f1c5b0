import type { Release } from '../providers/release.ts';
import { apiMismatch, type ModelApi } from '../providers/wires/apis.ts';

/** An error that the gateway itself sends to the app. `Wire.errorBody` gives it the shape of the app's API. */
export class GatewayError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function mismatchOf(release: Release, api: ModelApi): GatewayError | undefined {
  const mismatch = apiMismatch(release, api);
  return mismatch ? new GatewayError(400, 'unsupported_api', mismatch) : undefined;
}

/** In OpenAI's shape, which the app's client already reads. */
export function errorBody(code: string, message: string): object {
  return { message, type: 'changeover_error', param: null, code };
}

/** A request that the gateway answers itself. */
export class GatewayError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

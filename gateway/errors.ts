/** Builds an error in OpenAI's shape, which the app's client already understands. */
export function errorBody(code: string, message: string): object {
  return { message, type: 'changeover_error', param: null, code };
}

/** An error that the gateway sends to the app itself, without calling a provider. */
export class GatewayError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

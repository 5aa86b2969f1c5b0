/** Something the user can fix. The message names the place, the cause and the fix. */
export class InputError extends Error {}

export function errorMessage(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return errorMessage(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

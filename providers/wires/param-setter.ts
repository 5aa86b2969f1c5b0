/** Puts a parameter into a request. An undefined value removes it. */
export type ParamSetter = (body: Record<string, unknown>, value: unknown) => void;

/** A setter for a parameter that another API keeps under `outer`, or inside it under `inner`. */
export function setterAt(outer: string, inner?: string, convert = (value: unknown): unknown => value): ParamSetter {
  return (body, given) => {
    const value = given == null ? given : convert(given);
    if (inner === undefined) body[outer] = value;
    else if (value !== undefined || body[outer]) body[outer] = { ...(body[outer] as object), [inner]: value };
  };
}

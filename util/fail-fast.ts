import { z } from 'zod';

/** Few conversations have more messages than this. */
export const USUAL_MESSAGES = 200;

/**
 * Makes an array schema stop at its first bad item. zod builds an issue for every one, which takes seconds for a
 * million and then overflows its stack. `.max()` is not enough, since nested lists multiply. Finding the bad item is a
 * second pass, so it is skipped for lists of up to `usual` items.
 */
export function failFast<List extends z.ZodArray<z.ZodType>>(list: List, usual = 16): z.ZodType<z.output<List>> {
  return z.preprocess((value) => {
    if (!Array.isArray(value) || value.length <= usual) return value;
    const items: unknown[] = value;
    const bad = items.findIndex((item) => !list.element.validate(item));
    return bad < 0 ? items : items.slice(0, bad + 1);
  }, list);
}

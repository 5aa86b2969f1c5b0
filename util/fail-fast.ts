import { z } from 'zod';

/** Few conversations have more. */
export const USUAL_MESSAGES = 200;

/**
 * Reads a long list only as far as its first bad item. zod describes every one, which takes seconds for a million and
 * then overflows its stack. `.max()` bounds one list, and not the product of several that are nested.
 * Looking ahead is a second pass, so a list of up to `usual` items is spared it.
 */
export function failFast<List extends z.ZodArray<z.ZodType>>(list: List, usual = 16): z.ZodType<z.output<List>> {
  return z.preprocess((value) => {
    if (!Array.isArray(value) || value.length <= usual) return value;
    const items: unknown[] = value;
    const bad = items.findIndex((item) => !list.element.validate(item));
    return bad < 0 ? items : items.slice(0, bad + 1);
  }, list);
}

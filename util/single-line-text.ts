import { z } from 'zod';

/** Text that a person typed. Control characters become spaces, because they could rewrite a terminal or a log. */
export const singleLineText = (limit: number): z.ZodType<string, string> =>
  z
    .string()
    .overwrite((text) => text.replace(/\p{Cc}+/gu, ' ').trim())
    .min(1, 'is empty')
    .max(limit);

import { z } from 'zod';
import { MAX_PATTERN_CHARACTERS, SLOW_PATTERN_FIX, withRegexTimeout } from '../../util/regex-timeout.ts';

/**
 * Texts to try a pattern on. The second exposes a pattern that matches only a position, such as \b, and the rest expose
 * endless backtracking.
 */
const SAMPLES = ['', 'Aa 1-.', ...['a', 'A', '1', ' ', 'a ', 'a.', '1-'].map((unit) => `${unit.repeat(40)}\0`)];

/**
 * Compiles a suite's pattern. Node 20 has no inline flags, so a leading (?i) is handled here. The u flag is set only
 * when needed, since it rejects harmless escapes such as \#.
 */
export function userPattern(source: string): RegExp {
  const body = source.replace(/^\(\?i\)/, '');
  return new RegExp(body, `g${body === source ? '' : 'i'}${/\\[pP]\{/.test(body) ? 'u' : ''}`);
}

function problemWith(source: string): string | undefined {
  if (source.length > MAX_PATTERN_CHARACTERS)
    return `It is over ${MAX_PATTERN_CHARACTERS} characters. Split it into several patterns.`;
  try {
    const pattern = userPattern(source);
    const matches = withRegexTimeout(source, 0, () => SAMPLES.flatMap((sample) => sample.match(pattern) ?? []));
    if (!matches) return `/${source}/ runs out of time on a short text. ${SLOW_PATTERN_FIX}`;
    return matches.includes('') ? `/${source}/ matches the empty string. Make it need a character.` : undefined;
  } catch (error) {
    return error instanceof Error ? error.message : String(error);
  }
}

const Pattern = z.string().superRefine((source, context) => {
  const message = problemWith(source);
  if (message) context.addIssue({ code: 'custom', message });
});

const Patterns = z.record(z.string().regex(/^[a-z][a-z\d_]*$/), Pattern, {
  error: ({ code }) =>
    code === 'invalid_key' ? "A pattern's name is a lower-case letter, then such letters, digits or _." : undefined,
});

const FieldNames = z.array(z.string().regex(/[\p{L}\p{N}]/u, 'A field name needs a letter or a digit.'));

/** A suite's changes to what is redacted. */
export const RedactionRules = z.strictObject({
  /** Regular expressions, by the name that their placeholders carry. */
  patterns: Patterns.optional(),
  /** More fields to redact, with everything under them. */
  fields: FieldNames.optional(),
  /** Built-in kinds, or fields, to leave alone. */
  keep: FieldNames.optional(),
});
export type RedactionRules = z.infer<typeof RedactionRules>;

import { RedactionError, type Redactor } from './redaction/redactor.ts';

// The ids and labels that an app gives its traffic, in the form in which they are stored.

/** Gives a category one spelling, whatever its letter case and separators. */
export function normaliseCategory(name: string): string {
  return name
    .normalize()
    .trim()
    .toLowerCase()
    .replace(/[\s_-]+/g, '_');
}

/** Hashes an id that cannot be stored as it is, such as an email address or one that is too long for an index. */
export function storedId(id: string, redactor: Redactor): string {
  return id.length > 200 || id !== columnText(id) || redactor.isPersonal(id) ? `hashed-${redactor.digest(id)}` : id;
}

/** Returns undefined when the category cannot be redacted. The judge then chooses one. */
export function storedCategory(category: string, redactor: Redactor): string | undefined {
  try {
    return columnText(normaliseCategory(redactor.text(category)));
  } catch (error) {
    if (error instanceof RedactionError) return undefined;
    throw error;
  }
}

export function columnText(text: string): string {
  return text.slice(0, 200).replace(/[\p{Cc}\p{Cs}]/gu, '');
}

export interface CallLabels {
  id?: string;
  category?: string;
  user?: string;
}

export function storedLabels({ id, category, user }: CallLabels, redactor: Redactor): CallLabels {
  return {
    id: id && storedId(id, redactor),
    category: category && storedCategory(category, redactor),
    user: user && redactor.digest(user),
  };
}

import type { ColumnType } from 'kysely';

/** Written as JSON text, and read back parsed. */
export type Json<T> = ColumnType<T, null extends T ? string | undefined : string, string | null>;

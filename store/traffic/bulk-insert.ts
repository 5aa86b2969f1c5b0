import { CompiledQuery } from 'kysely';

/** A column with its type, and how it is read from a row. */
export type BulkColumn<Row> = [name: string, type: string, read: (row: Row) => string | number | boolean | undefined];

/** Neither character can occur in a value, because JSON escapes them and they are stripped from names. */
const [SEPARATOR, NULL_MARK] = ['\x1f', '\x1e'];

/**
 * Builds an insert that sends each column as one delimited string. That is much faster than a parameter for each value,
 * or an escaped array.
 */
export function bulkInsert<Row, Returned = never>(
  table: string,
  columns: BulkColumn<Row>[],
  onConflict = '',
): (rows: Row[]) => CompiledQuery<Returned> {
  const names = columns.map(([name]) => name).join(', ');
  const statement = `
    insert into ${table} (${names})
    select ${columns.map(([name, type]) => `${name}::${type}`).join(', ')}
    from unnest(${columns.map((_, at) => `string_to_array($${at + 4}, $1, $2)`).join(', ')}) as given (${names})
    limit $3 ${onConflict}`;
  return (rows) => {
    // An extra empty value is added, and `limit` drops it. Without it, a single empty string would split into no rows.
    const values = columns.map(([, , read]) => [...rows.map((row) => read(row) ?? NULL_MARK), ''].join(SEPARATOR));
    return CompiledQuery.raw(statement, [SEPARATOR, NULL_MARK, rows.length, ...values]);
  };
}

import { CompiledQuery } from 'kysely';

/** A column with its type, and how it is read from a row. */
export type BulkColumn<Row> = [name: string, type: string, read: (row: Row) => string | number | boolean | undefined];

/** Neither character can be in a value: JSON escapes them, and names are cleaned of them. */
const [BETWEEN, ABSENT] = ['\x1f', '\x1e'];

/** A column goes as one string, which costs a fraction of a parameter for each value, or of escaping an array. */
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
    // One more, or a column whose only value is the empty text would have no rows.
    const values = columns.map(([, , read]) => [...rows.map((row) => read(row) ?? ABSENT), ''].join(BETWEEN));
    return CompiledQuery.raw(statement, [BETWEEN, ABSENT, rows.length, ...values]);
  };
}

const NOBODY = 65534;

export const isRoot = process.getuid?.() === 0;

/** Who runs PostgreSQL, which refuses root. Undefined means ourselves. */
export const postgresAccount = isRoot ? { uid: NOBODY, gid: NOBODY } : undefined;

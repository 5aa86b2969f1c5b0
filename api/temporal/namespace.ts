import { type Client, isGrpcServiceError } from '@temporalio/client';
import type { Database } from '../../store/database.ts';
import {
  claimNamespace,
  clearForeignNamespace,
  moveNamespaceSql,
  ownNamespace,
  saveForeignNamespace,
} from '../../store/temporal-namespace.ts';
import { log } from '../../telemetry/log.ts';

const NOT_FOUND = 5;

/**
 * Gives a check that throws unless the client reaches this database's own namespace. In any other, every open rollout
 * would look terminated. It compares ids, because two servers may use the same name.
 */
export function namespaceCheck(db: Database, client: Client, address: string): () => Promise<void> {
  const { namespace } = client.options;
  let refused: string | undefined;
  /** Stores the mismatch only when it is new, so that a correct API can clear it for good. Returns whether it was new. */
  const refuse = async (reached: string): Promise<boolean> => {
    if (refused === reached) return false;
    // Set before the write, because several loops make this check at once.
    refused = reached;
    await saveForeignNamespace(db, reached).catch((error: unknown) => {
      refused = undefined;
      throw error;
    });
    return true;
  };
  return async () => {
    const described = await client.workflowService.describeNamespace({ namespace }).catch(async (error: unknown) => {
      const missing = isGrpcServiceError(error) && Number(error.code) === NOT_FOUND;
      if (missing && (await ownNamespace(db)) && (await refuse('none')))
        log.error(
          `Temporal at ${address} has no namespace ${namespace}. Check TEMPORAL_NAMESPACE, or create it again.`,
        );
      throw error;
    });
    const id = described.namespaceInfo?.id;
    if (!id) throw new Error(`Temporal at ${address} gave no id for the namespace ${namespace}.`);
    const own = await claimNamespace(db, id);
    if (own === id) {
      refused = undefined;
      return clearForeignNamespace(db);
    }
    if (await refuse(id))
      log.error(
        `This database's workflows are in the Temporal namespace with the id ${own}, and ${namespace} at ${address} has the id ${id}. So this API sends it nothing. Check DATABASE_URL, TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE. To move to this Temporal for good, which aborts each open rollout that it does not know, run in PostgreSQL: ${moveNamespaceSql(id)}`,
      );
    throw new Error("this Temporal is not the database's own; the API's log says what to do");
  };
}

import type { Client } from '@temporalio/client';
import type { Database } from '../store/database.ts';
import { offerNamespace, statementToMove } from '../store/namespace.ts';
import { log } from '../telemetry/log.ts';

/**
 * Gives a check that throws unless the client reaches this database's own namespace. In any other, every open rollout
 * would look terminated. Names repeat from server to server, so it goes by the id.
 */
export function namespaceCheck(db: Database, client: Client, address: string): () => Promise<void> {
  const { namespace } = client.options;
  let refused: string | undefined;
  return async () => {
    const id = (await client.workflowService.describeNamespace({ namespace })).namespaceInfo?.id;
    if (!id) throw new Error(`Temporal at ${address} gave no id for the namespace ${namespace}.`);
    const own = await offerNamespace(db, id);
    if (own === id) return;
    if (refused !== id)
      log.error(
        `This database's workflows are in the Temporal namespace with the id ${own}, and ${namespace} at ${address} has the id ${id}. So this API sends it nothing. Check DATABASE_URL, TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE. To move to this Temporal for good, which aborts each open rollout that it does not know, run in PostgreSQL: ${statementToMove(id)}`,
      );
    refused = id;
    throw new Error("this Temporal is not the database's own; the API's log says what to do");
  };
}

package io.quire.router.planner;

import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import java.util.List;

/**
 * What stands between a statement and the stored listings that it reads, which are tables in home.
 */
public interface ListingAccess {
  /** Fails unless each listing among these tables holds a result of the query that the map has. */
  Future<Void> requireFilled(List<TableName> tables, Execution execution);

  /** The statement to run in this one's place, whose listings are filled. */
  Future<Tokens> rewrite(Statement statement, Execution execution);
}

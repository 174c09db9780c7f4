package io.quire.gateway.statement;

import io.quire.pager.listing.ListingReads;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ListingErrors;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.TableUses;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.List;

/**
 * Keeps clients from changing a listing, and from reading one where a refresh could show through.
 */
final class ListingGuard {
  private ListingGuard() {}

  static void refuseChange(TableName table, Catalog catalog) {
    if (catalog.listing(table.name()) != null) {
      throw ListingErrors.readOnly(table.name());
    }
  }

  /** For a statement that names a listing. Gives the one to run in its place. */
  static Future<Statement> admit(Statement statement, Execution execution) {
    List<TableName> tables = InformationSchema.checkQuery(statement.text(), execution.catalog());
    TableUses.targets(statement.text(), tables)
        .forEach(table -> refuseChange(table, execution.catalog()));
    if (statement.facts().skipsLocked()) {
      throw Errors.unsupported("SKIP LOCKED beside a listing, whose rows a refresh locks");
    }
    SessionTransaction transactions = execution.transactions();
    if (transactions.characteristics(execution.settings()).isolation()
        == Isolation.READ_UNCOMMITTED) {
      if (!transactions.isPlainAutocommit(execution.settings())) {
        throw Errors.unsupported(
            "listings in a READ UNCOMMITTED transaction, which would see half a refresh",
            "Use READ COMMITTED.");
      }
      execution.isolate(Isolation.READ_COMMITTED);
    }
    return ListingReads.requireFilled(tables, execution)
        .compose(ignored -> ListingReads.rewrite(statement, execution))
        .map(statement::rewritten);
  }
}

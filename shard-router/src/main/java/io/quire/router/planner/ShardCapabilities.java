package io.quire.router.planner;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.VariableUse;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.Catalog;
import java.util.Comparator;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What a shard's connection cannot do in the place of the client's own. */
public final class ShardCapabilities {
  private ShardCapabilities() {}

  /** Refuses what would mean something else there, whichever plan ran it. */
  public static void require(Statement statement) {
    Tokens text = statement.text();
    if (text.setsVariable()) {
      throw Errors.unsupported("SET_VAR hints on a sharded table", "Use SET.");
    }
    boolean keepsLastId = statement instanceof WriteStatement write && write.with().isEmpty();
    for (Call call : text.facts().calls()) {
      if (call.usesNamedLock() || (call.name().equals("LAST_INSERT_ID") && !keepsLastId)) {
        throw refusal(text.text(call.nameSpan()));
      }
    }
    if (text.facts().isCompound()) {
      throw refusal(";");
    }
  }

  /** Where a statement first assigns a variable or calls a stored function, as only home can. */
  public static Optional<Span> firstHomeOnly(Tokens text, Catalog catalog) {
    return Stream.concat(
            text.facts().variables().stream()
                .filter(use -> use.assigned() && !use.system())
                .map(VariableUse::span),
            firstStoredFunction(text, catalog).map(Call::nameSpan).stream())
        .min(Comparator.comparingInt(Span::from));
  }

  public static Optional<Call> firstStoredFunction(Tokens text, Catalog catalog) {
    Set<String> routines = catalog.homeObjects().routines();
    return text.facts().calls().stream().filter(call -> routines.contains(call.name())).findFirst();
  }

  private static SqlError refusal(String written) {
    return Errors.unsupported("'" + written + "' in a statement on a sharded table");
  }
}

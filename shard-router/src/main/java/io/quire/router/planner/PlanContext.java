package io.quire.router.planner;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Tokens;
import io.quire.router.backend.Signature;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import io.quire.router.sharding.Pruner;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * One attempt at a plan: what it may look at, and what it has found missing. Asking for an input
 * that has not been fetched ends the attempt, so code that plans reads as if all were at hand.
 */
public final class PlanContext {
  private final Planner planner;
  private final Catalog catalog;
  private final SessionView session;
  private final Inputs inputs;
  private final Set<Input<?>> missing = new LinkedHashSet<>();
  private final IdentityHashMap<Tokens, List<TableShard>> confined = new IdentityHashMap<>(1);
  private boolean sharesClock;

  /** Ends an attempt. It never leaves this class, and so needs no stack trace. */
  private static final class MissingInput extends RuntimeException {
    private static final long serialVersionUID = 1;

    MissingInput() {
      super(null, null, false, false);
    }
  }

  PlanContext(Planner planner, Catalog catalog, SessionView session, Inputs inputs) {
    this.planner = planner;
    this.catalog = catalog;
    this.session = session;
    this.inputs = inputs;
  }

  <T> PlanResult<T> attempt(Function<PlanContext, T> planning) {
    try {
      T plan = planning.apply(this);
      return new PlanResult.Ready<>(plan, sharesClock);
    } catch (MissingInput stop) {
      return new PlanResult.Incomplete<>(List.copyOf(missing));
    }
  }

  public Planner planner() {
    return planner;
  }

  public Catalog catalog() {
    return catalog;
  }

  public SessionView session() {
    return session;
  }

  public <T> T require(Input<T> input) {
    T value = inputs.get(input);
    if (value == null) {
      missing.add(input);
      throw new MissingInput();
    }
    return value;
  }

  /**
   * Plans parts that do not depend on each other. One attempt finds the missing inputs of all, so
   * the attempts do not grow with their number.
   */
  public <P> void forEach(List<P> parts, Consumer<P> planning) {
    MissingInput stopped = null;
    for (P part : parts) {
      try {
        planning.accept(part);
      } catch (MissingInput stop) {
        stopped = stop;
      } catch (SqlError refusal) {
        // An earlier part may yet fail, and its error comes first.
        throw stopped == null ? refusal : stopped;
      }
    }
    if (stopped != null) {
      throw stopped;
    }
  }

  /** Has NOW() be one value in all statements of the plan. */
  public void shareClock() {
    sharesClock = true;
  }

  /** The columns of a statement. If MySQL does not accept it, planning ends with MySQL's error. */
  public Signature describe(byte[] sql) {
    return require(new Input.Description(new Fragment(new String(sql, ISO_8859_1))));
  }

  /** The tables of these names. Those that the map does not spread are looked up in home. */
  public Map<String, Relation> relations(Collection<String> names) {
    Map<String, Relation> found = new HashMap<>();
    Set<String> plain = new HashSet<>();
    for (String name : names) {
      if (catalog.isMapped(name)) {
        found.put(name, Relation.of(catalog.table(name)));
      } else {
        plain.add(name);
      }
    }
    if (!plain.isEmpty()) {
      found.putAll(require(new PlainTables(plain)));
    }
    return found;
  }

  /** Has {@link #prune} give these tables for a statement that names only one. */
  public PlanContext confine(Tokens statement, List<TableShard> parts) {
    confined.put(statement, parts);
    return this;
  }

  /** The physical tables in which a WHERE clause can hold: always at least one. */
  public List<TableShard> prune(Tokens tokens, Condition where, ShardedTable table) {
    Placement placement = table.placement();
    if (placement == null || confined.containsKey(tokens)) {
      return confined.getOrDefault(tokens, table.parts());
    }
    Pruner pruner = new Pruner(placement, where);
    BitSet found = pruner.tables(keys(tokens, pruner.textsToWeigh(), placement.keyType()));
    return found.cardinality() <= 1
        ? List.of(table.parts().get(Math.max(0, found.nextSetBit(0))))
        : found.stream().mapToObj(table.parts()::get).toList();
  }

  /** The shard keys that text constants stand for. Any whose key cannot be had is left out. */
  public Map<Literal, Key> keys(Tokens tokens, List<Literal> texts, KeyType type) {
    return texts.isEmpty() ? Map.of() : planner.weights().keys(tokens, texts, type, this);
  }
}

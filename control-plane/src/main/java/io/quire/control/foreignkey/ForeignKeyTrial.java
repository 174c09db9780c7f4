package io.quire.control.foreignkey;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.control.inspect.CopyNames;
import io.quire.control.inspect.TableCopies;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.AlterAction;
import io.quire.protocol.sql.ddl.Clauses;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.TableElement;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeyBypasses;
import io.quire.router.catalog.ForeignKeys;
import io.quire.router.engine.LogicalNames;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.ShownColumn;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a CREATE TABLE or ALTER TABLE on {@link TableCopies}. So it is MySQL that refuses a wrong
 * key or a change that a key forbids, that names keys and their indexes, and that has keys follow a
 * renamed column. It blocks, and is used once.
 */
final class ForeignKeyTrial {
  /**
   * What the statement does.
   *
   * @param keys all of home's and the gateway's after it
   * @param added those of them that are new, and the gateway's to keep
   * @param rest the statement for the real tables
   * @param columns the table's after it
   */
  record Outcome(
      List<ForeignKey> keys,
      List<ForeignKey> added,
      DefinitionStatement rest,
      List<ShownColumn> columns) {}

  private final DefinitionStatement statement;
  private final ForeignKeyRules rules;
  private final AdminConnection home;
  private final Set<String> existing;
  private final List<ForeignKey> known;
  private final String table;
  private final List<? extends AlterAction> actions;
  private final CopyNames names = new CopyNames();

  /** The definitions of the indexes that MySQL has made for new keys. */
  private final Map<ForeignKey, String> indexes = new HashMap<>();

  /** Takes the tables that exist and the keys that they have, InnoDB's included. */
  ForeignKeyTrial(
      DefinitionStatement statement,
      ForeignKeyRules rules,
      AdminConnection home,
      Set<String> existing,
      List<ForeignKey> known) {
    this.statement = statement;
    this.rules = rules;
    this.home = home;
    this.existing = existing;
    this.known = known;
    this.table = rules.recorded(statement.ddl().targets().get(0));
    this.actions =
        statement.ddl() instanceof Ddl.AlterTable alter
            ? alter.actions()
            : ((Ddl.CreateTable) statement.ddl()).elements();
  }

  Outcome run(DdlClient client) {
    List<ForeignKey> tried = known.stream().filter(this::isAtStake).toList();
    try (TableCopies copies = new TableCopies(home, names)) {
      List<String> checks = copy(copies, tried);
      TableSchema before = schemaOfCopy(table);
      send(client, onCopies(checks, before));

      List<ForeignKey> keys = new ArrayList<>(known);
      keys.removeAll(tried);
      List<ForeignKey> added = new ArrayList<>();
      Set<Index> claimed = new HashSet<>();
      for (ForeignKey key : copies.keys()) {
        ForeignKey old = named(key.name(), tried);
        if (old == null || isDropped(old)) {
          Optional<Index> index = generatedIndexes(key, before).filter(claimed::add).findFirst();
          ForeignKey result =
              rules.isKept(key.child(), key.parent())
                  ? key.asKeptByGateway(index.map(each -> names.restore(each.name())).orElse(""))
                  : key;
          index.ifPresent(each -> indexes.put(result, definition(each)));
          added.add(result);
        } else {
          keys.add(old.keptByGateway() ? key.asKeptByGateway(remainingIndex(old)) : key);
        }
      }
      // They stay in the order of their making, in which errors name them.
      keys.sort(Comparator.comparingInt(key -> known.indexOf(named(key.name(), known))));
      keys.addAll(added);
      keys.stream().filter(ForeignKey::keptByGateway).forEach(this::requirePrimaryKeys);
      if (!added.isEmpty()) {
        requireNoEventBypasses(keys);
      }
      return new Outcome(
          keys,
          added.stream().filter(ForeignKey::keptByGateway).toList(),
          rest(added),
          new Dictionary(home).shownColumns(names.table(table)));
    }
  }

  /** A table may have many children, which most changes cannot affect. */
  private boolean isAtStake(ForeignKey key) {
    return key.child().equals(table)
        || (key.keptByGateway()
            && key.parent().equals(table)
            && (!existing.contains(table)
                || actions.stream().anyMatch(action -> mayAffectParent(action, key))));
  }

  private static boolean mayAffectParent(AlterAction action, ForeignKey key) {
    if (action instanceof TableElement.Column column) {
      return key.parentColumns().stream().anyMatch(column.name()::equalsIgnoreCase);
    }
    return !(action instanceof TableElement || action instanceof AlterAction.DropForeignKey);
  }

  /** Gives the names of the table's own checks. */
  private List<String> copy(TableCopies copies, List<ForeignKey> keys) {
    Set<String> tables = new LinkedHashSet<>(List.of(table));
    keys.forEach(key -> tables.addAll(List.of(key.child(), key.parent())));
    declared().forEach(key -> tables.add(rules.recorded(key.parent())));
    tables.retainAll(existing);
    List<String> checks = List.of();
    for (String each : tables) {
      List<String> own =
          copies.copy(each, keys.stream().filter(key -> key.child().equals(each)).toList());
      checks = each.equals(table) ? own : checks;
    }
    return checks;
  }

  private Tokens onCopies(List<String> checks, @Nullable TableSchema before) {
    Clauses clauses = new Clauses(statement.text());
    clauses.rename(statement.ddl().targets().get(0).span(), SqlBuilder.quoted(names.table(table)));
    for (AlterAction action : actions) {
      if (action instanceof TableElement.ForeignKey key) {
        clauses.rename(
            key.parent().span(), SqlBuilder.quoted(names.table(rules.recorded(key.parent()))));
        alias(key.name(), clauses);
      } else if (action instanceof TableElement.Check check) {
        alias(check.name(), clauses);
      } else if (action instanceof AlterAction.DropForeignKey drop) {
        alias(drop.name(), clauses);
      } else if (action instanceof AlterAction.RenameTable) {
        clauses.remove(action);
      } else if (action instanceof AlterAction.ChangeConstraint change) {
        String name = change.name().name();
        if (ownKey(name) != null || checks.stream().anyMatch(name::equalsIgnoreCase)) {
          alias(change.name(), clauses);
        } else if (!hasIndex(before, name)) {
          // The stub of an adopted table lacks its checks.
          clauses.remove(action);
        }
      }
    }
    return clauses.edited();
  }

  private void alias(@Nullable Identifier name, Clauses clauses) {
    if (name != null) {
      ForeignKey old = ownKey(name.name());
      String spelled = old == null ? name.name() : old.name();
      clauses.rename(name.span(), SqlBuilder.quoted(names.constraint(table, spelled)));
    }
  }

  private void send(DdlClient client, Tokens sql) {
    try {
      client.tryInHome(sql);
    } catch (SqlError refusal) {
      if (hasRenamedAllTheSame(refusal)) {
        return;
      }
      Charset charset = sql.dialect().charset();
      throw (SqlError)
          LogicalNames.reworded(
              refusal,
              text -> names.restore(text, name -> new String(name.getBytes(charset), ISO_8859_1)));
    }
  }

  /** MySQL 8.4.2 renames a parent's column, and then says that the table is missing. */
  private boolean hasRenamedAllTheSame(SqlError failure) {
    TableSchema now = schemaOfCopy(table);
    return failure.code() == SqlError.NO_SUCH_TABLE
        && now != null
        && actions.stream()
            .anyMatch(
                action ->
                    action instanceof AlterAction.RenameColumn rename
                        && now.has(rename.to())
                        && !now.has(rename.from()));
  }

  /** Other programs are refused when they are used, but an event runs by itself. */
  private void requireNoEventBypasses(List<ForeignKey> keys) {
    Dictionary dictionary = new Dictionary(home);
    if (dictionary.eventsIn(home.database().name()).isEmpty()) {
      return;
    }
    Catalog catalog = rules.catalog();
    Map<String, TableSchema> plain = new HashMap<>();
    existing.stream()
        .filter(
            name ->
                keys.stream()
                    .anyMatch(key -> key.child().equals(name) || key.parent().equals(name)))
        .forEach(name -> plain.compute(name, (same, absent) -> dictionary.schema(name)));
    plain.compute(table, (same, old) -> schemaOfCopy(table));
    plain.keySet().removeIf(catalog::isMapped);
    ForeignKeyBypasses.refuseEventsIn(
        home, new ForeignKeys(keys, plain, catalog.facts().namesIgnoreCase()));
  }

  /** The gateway finds the rows that a key concerns by their primary key. */
  private void requirePrimaryKeys(ForeignKey key) {
    if (!key.child().equals(table) && !key.parent().equals(table)) {
      return;
    }
    for (String name :
        key.cascades() ? List.of(key.parent(), key.child()) : List.of(key.parent())) {
      TableSchema schema = schemaOfCopy(name);
      if (schema != null && schema.primaryKey().isEmpty()) {
        throw Errors.unsupported(
            "the foreign key %s while %s has no primary key".formatted(key.name(), name));
      }
    }
  }

  /** In the place of each key stands the index that MySQL has made for it, if any. */
  private DefinitionStatement rest(List<ForeignKey> added) {
    Clauses clauses = new Clauses(statement.text());
    List<ForeignKey> unmatched = new ArrayList<>(added);
    // Generated names come in the order of their numbers.
    unmatched.sort(
        Comparator.<ForeignKey>comparingInt(key -> key.name().length())
            .thenComparing(ForeignKey::name));
    for (TableElement.ForeignKey clause : declared()) {
      ForeignKey key =
          unmatched.stream().filter(each -> isFrom(clause, each)).findFirst().orElse(null);
      if (key == null) {
        clauses.remove(clause);
        continue;
      }
      unmatched.remove(key);
      if (key.keptByGateway() || (clause.name() == null && hasKeptKeys(added))) {
        List<String> definitions = new ArrayList<>();
        Stream.ofNullable(indexes.get(key)).forEach(definitions::add);
        if (!key.keptByGateway()) {
          // InnoDB would give it the number of a key that it does not know.
          definitions.add(key.definition());
        }
        clauses.replace(clause, definitions);
      }
    }
    for (AlterAction action : actions) {
      ForeignKey dropped = droppedBy(action);
      if (dropped != null && dropped.keptByGateway()) {
        clauses.remove(action);
      }
    }
    return (DefinitionStatement) statement.rewritten(clauses.edited());
  }

  private boolean hasKeptKeys(List<ForeignKey> added) {
    return Stream.concat(known.stream(), added.stream())
        .anyMatch(key -> key.keptByGateway() && key.child().equals(table));
  }

  private boolean isFrom(TableElement.ForeignKey clause, ForeignKey key) {
    return clause.name() != null
        ? clause.name().name().equalsIgnoreCase(key.name())
        : lowerCase(clause.columns()).equals(lowerCase(key.childColumns()))
            && rules.recorded(clause.parent()).equals(key.parent())
            && declared().stream()
                .noneMatch(
                    other ->
                        other.name() != null && other.name().name().equalsIgnoreCase(key.name()));
  }

  /** A new index on just the key's columns, which the statement does not ask for in words. */
  private Stream<Index> generatedIndexes(ForeignKey key, @Nullable TableSchema before) {
    List<String> columns = lowerCase(key.childColumns());
    boolean written =
        actions.stream()
            .anyMatch(
                action ->
                    action instanceof TableElement.Key index
                        && columns.equals(
                            lowerCase(
                                index.parts().stream()
                                    .map(part -> part.prefix() ? "" : String.valueOf(part.column()))
                                    .toList())));
    return requireNonNull(schemaOfCopy(table)).indexes().stream()
        .filter(index -> !written && !index.unique())
        .filter(index -> index.keys().stream().map(Index.Key::column).toList().equals(columns))
        .filter(
            index -> !hasIndex(before, names.restore(index.name())) || dropsIndex(index.name()));
  }

  private String remainingIndex(ForeignKey old) {
    String index = old.generatedIndex();
    return !old.child().equals(table)
            || (!dropsIndex(index) && hasIndex(schemaOfCopy(table), index))
        ? index
        : "";
  }

  private boolean dropsIndex(String name) {
    return actions.stream()
        .anyMatch(
            action ->
                action instanceof AlterAction.DropKey drop
                    && drop.name().equalsIgnoreCase(names.restore(name)));
  }

  private String definition(Index index) {
    return "KEY %s (%s)"
        .formatted(
            SqlBuilder.quoted(names.restore(index.name())),
            index.columns().stream().map(SqlBuilder::quoted).collect(joining(", ")));
  }

  private boolean isDropped(ForeignKey key) {
    return actions.stream().anyMatch(action -> key.equals(droppedBy(action)));
  }

  private @Nullable ForeignKey droppedBy(AlterAction action) {
    Identifier name = ForeignKeyRules.droppedConstraint(action);
    return name == null ? null : ownKey(name.name());
  }

  private @Nullable ForeignKey ownKey(String name) {
    ForeignKey key = named(name, known);
    return key != null && key.child().equals(table) ? key : null;
  }

  private List<TableElement.ForeignKey> declared() {
    return ForeignKeyRules.declared(statement.ddl());
  }

  private @Nullable TableSchema schemaOfCopy(String name) {
    return new Dictionary(home).schema(names.table(name));
  }

  private static @Nullable ForeignKey named(String name, List<ForeignKey> keys) {
    return keys.stream().filter(key -> key.name().equalsIgnoreCase(name)).findFirst().orElse(null);
  }

  private static boolean hasIndex(@Nullable TableSchema schema, String name) {
    return schema != null
        && schema.indexes().stream().anyMatch(index -> index.name().equalsIgnoreCase(name));
  }

  private static List<String> lowerCase(List<String> columns) {
    return columns.stream().map(name -> name.toLowerCase(Locale.ROOT)).toList();
  }
}

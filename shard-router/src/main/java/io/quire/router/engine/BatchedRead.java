package io.quire.router.engine;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.wire.BinaryRows;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Values;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to read a small result into memory with one UNION ALL for each server, which costs a
 * server less than half of what a statement and a SHOW WARNINGS for each table do.
 *
 * <p>A UNION repeats warnings, and warns where it changes a value. So any warning fails the
 * attempt, as does a result that is not small, and the caller then reads in its usual way.
 */
public final class BatchedRead {
  /** A table that has more rows than this is read again, so the attempt must not cost much. */
  static final int MOST_ROWS = 1_000;

  private static final int MOST_BYTES = 1 << 20;
  private static final int ROW_OVERHEAD = 24;
  private static final Set<String> OPTIONS = Set.of("DISTINCT", "DISTINCTROW", "ALL");

  /**
   * The tables have come to differ, their columns are too many or too wide for a UNION, or their
   * rows together pass max_join_size.
   */
  private static final int[] UNFIT = {SqlError.UNKNOWN_COLUMN, 1104, 1117, 1118, 1222, 1267, 1271};

  private final BatchedQuery query;
  private final List<TableShard> parts;
  private final QueryFingerprint values;
  private final Function<BatchedQuery.Gap, byte[]> filling;
  private final Variables variables;
  private final BatchedQuery.@Nullable Columns known;
  private final List<Reader> readers = new ArrayList<>();
  private final Map<Integer, TableRows> rows = new HashMap<>();
  private List<byte[]> definitions = List.of();
  private long bytes;
  private boolean failed;

  BatchedRead(
      BatchedQuery query, List<TableShard> parts, QueryFingerprint values, Variables variables) {
    this.query = query;
    this.parts = parts;
    this.values = values;
    this.filling = query.filling(values);
    this.variables = variables;
    this.known = query.columnsUnder(variables);
    query.statements(parts, known == null).forEach(each -> readers.add(new Reader(each)));
  }

  /** Whether a read can stand in a UNION, and can be made twice without anyone noticing. */
  public static boolean suits(Scan scan) {
    Select select = scan.select();
    Expression whole = new Expression(select.tokens(), select.tokens().all());
    return scan.visibility().allowsRounds()
        && !scan.joins().wholeGroups()
        && !scan.table().isUnion()
        && scan.table().change() == null
        && OPTIONS.containsAll(select.options())
        // The select list is written once for all tables.
        && select.tokens().facts().queryStarts().stream()
            .allMatch(start -> start.from() == 0 || start.from() > select.from().span().from())
        && !select.tokens().facts().calls("AGAINST")
        && !whole.isVolatile()
        && !whole.assigns();
  }

  /** Whether a read gives few rows, whose values a UNION leaves as they are. */
  static boolean suitsRows(Scan scan) {
    return suits(scan)
        && !scan.joins().hasDerived()
        && scan.select().items().stream().allMatch(item -> survivesUnion(item, scan))
        && new ShortReads(scan).isShort();
  }

  /** A UNION drops leading zeros, and converts the value of an expression to its declared type. */
  private static boolean survivesUnion(SelectItem item, Scan scan) {
    if (item.isStar()) {
      return (scan.joins().isEmpty() || item.starTable() != null)
          && scan.starOf(item).stream().noneMatch(field -> field.column().isZeroFilled());
    }
    ColumnName name = item.expression().column();
    if (name == null) {
      return item.expression().position() > 0;
    }
    List<Column> meant =
        scan.star(name.table()).stream()
            .map(Joins.Field::column)
            .filter(column -> column.isNamed(name.name()))
            .toList();
    return !meant.isEmpty() && meant.stream().noneMatch(Column::isZeroFilled);
  }

  /** Says whether it has the whole result. */
  Future<Boolean> on(Connections connections) {
    long start = System.nanoTime();
    return Steps.together(readers, each -> each.send(connections.to(each.statement.server())))
        .onSuccess(ignored -> query.noteRead(System.nanoTime() - start, !rows.isEmpty()))
        .map(ignored -> isWhole());
  }

  /** The same outside any transaction, where each statement has a snapshot of its own. */
  Future<Boolean> withoutSnapshot(Execution execution, Visibility visibility) {
    Map<Server, List<Reader>> byServer = new HashMap<>();
    readers.forEach(
        each ->
            byServer.computeIfAbsent(each.statement.server(), any -> new ArrayList<>()).add(each));
    return execution
        .readEach(
            byServer.keySet(),
            visibility,
            (server, connection) ->
                Steps.together(requireNonNull(byServer.get(server)), each -> each.send(connection)))
        .map(ignored -> isWhole());
  }

  boolean asksEachServerOnce() {
    for (int i = 1; i < readers.size(); i++) {
      if (readers.get(i).statement.server().equals(readers.get(i - 1).statement.server())) {
        return false;
      }
    }
    return true;
  }

  List<TableShard> parts() {
    return parts;
  }

  /** Those of the client's columns, and then the hidden ones. */
  List<byte[]> definitions() {
    return definitions;
  }

  int visibleColumns() {
    return query.visibleColumns();
  }

  /** Each has one more value than there are definitions. */
  List<byte[]> rowsOf(TableShard part) {
    List<byte[]> found = rows.get(part.position());
    return found == null ? List.of() : found;
  }

  int rowCount() {
    return rows.values().stream().mapToInt(List::size).sum();
  }

  /** Table by table. */
  List<byte[]> rows() {
    List<byte[]> all = new ArrayList<>();
    parts.forEach(part -> all.addAll(rowsOf(part)));
    return all;
  }

  private boolean isWhole() {
    if (failed) {
      return false;
    }
    Reader first = readers.get(0);
    if (known != null && !first.statement.describes()) {
      if (!areEqual(first.definitions, known.ofUnion())) {
        query.forgetColumns();
        return false;
      }
      definitions = known.ofTable();
    } else {
      definitions = first.definitions;
    }
    for (Reader each : readers) {
      if (!areEqual(first.definitions, each.definitions)
          && !LogicalResult.haveEqualLabels(definitions, each.definitions)) {
        return false;
      }
    }
    if (known == null) {
      readers.stream()
          .filter(Reader::isUnion)
          .findFirst()
          .map(
              union ->
                  new BatchedQuery.Columns(
                      variables,
                      definitions,
                      union.definitions,
                      new BinaryRows(union.definitions).givesTheServersText()))
          .ifPresent(query::remember);
    }
    return true;
  }

  private static boolean areEqual(List<byte[]> some, List<byte[]> others) {
    boolean equal = some.size() == others.size();
    for (int i = 0; equal && i < some.size(); i++) {
      equal = Arrays.equals(some.get(i), others.get(i));
    }
    return equal;
  }

  /** Sends one statement, and takes its rows. */
  private final class Reader implements RowSink {
    private final BatchedQuery.Statement statement;
    private List<byte[]> definitions = List.of();
    private @Nullable BinaryRows codec;
    private int positionBytes;

    Reader(BatchedQuery.Statement statement) {
      this.statement = statement;
    }

    boolean isUnion() {
      return statement.tables().size() > 1;
    }

    /** Once the columns are known another takes its place, and a connection keeps few. */
    private boolean isSentOnce() {
      Server first = parts.get(0).server();
      return known == null
          && query.mayBeKept()
          && statement.server().equals(first)
          && readers.size() > 1
          && readers.get(1).statement.server().equals(first);
    }

    Future<Ok> send(Connection connection) {
      List<BatchedQuery.Gap> gaps = statement.gaps();
      FilterMarkers markers = isSentOnce() ? null : query.markers();
      Values parameters =
          markers == null ? null : markers.valuesOf(values, gaps.size(), at -> gaps.get(at).slot());
      Future<Ok> reply =
          parameters == null
              ? connection.query(statement.sql().filled(at -> filling.apply(gaps.get(at))), this)
              : connection.query(statement.sql(), parameters, this);
      return reply.transform(
          (ok, failure) -> {
            failed |= failure != null || ok.warnings() > 0;
            return failure == null || (!statement.describes() && SqlError.is(failure, UNFIT))
                ? Future.succeededFuture(Ok.NOTHING)
                : Future.failedFuture(failure);
          });
    }

    @Override
    public void columns(List<byte[]> given) {
      definitions = given.subList(0, given.size() - 1);
      if (takesBinaryRows()) {
        codec = new BinaryRows(given);
        positionBytes = ColumnType.integerWidth(ColumnType.of(given.get(given.size() - 1)).code());
        if (positionBytes == 0 || !codec.givesTheServersText()) {
          query.forgetColumns();
          failed = true;
        }
      }
    }

    @Override
    public boolean takesBinaryRows() {
      return query.markers() != null && known != null && known.printAlike();
    }

    @Override
    public void binaryRow(byte[] row) {
      keep(
          row,
          (int) new PayloadReader(row).skip(row.length - positionBytes).wide(positionBytes),
          codec);
    }

    @Override
    public void row(byte[] row) {
      int position = 0;
      int start = new PayloadReader(row).skipValues(definitions.size()).position() + 1;
      for (int at = start; at < row.length; at++) {
        position = 10 * position + row[at] - '0';
      }
      keep(row, position, null);
    }

    private void keep(byte[] row, int position, @Nullable BinaryRows binary) {
      bytes += row.length + ROW_OVERHEAD;
      failed |= bytes > MOST_BYTES;
      if (!failed) {
        TableRows ofTable = rows.computeIfAbsent(position, any -> new TableRows(binary));
        ofTable.received.add(row);
        failed = ofTable.size() > query.mostRows();
      }
    }
  }

  /** Turns a binary row into text only when it is asked for, since a page leaves most out. */
  private static final class TableRows extends AbstractList<byte[]> {
    private final List<byte[]> received = new ArrayList<>();
    private final @Nullable BinaryRows codec;

    TableRows(@Nullable BinaryRows codec) {
      this.codec = codec;
    }

    @Override
    public byte[] get(int index) {
      return codec == null ? received.get(index) : codec.toText(received.get(index));
    }

    @Override
    public int size() {
      return received.size();
    }
  }
}

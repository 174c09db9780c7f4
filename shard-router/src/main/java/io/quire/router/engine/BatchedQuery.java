package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The statements of a {@link BatchedRead}, with gaps for the constants of the filter. So they serve
 * all queries of one fingerprint, on any thread.
 *
 * <p>A UNION changes the columns' definitions, so at first the first table is asked by itself. It
 * joins its server's UNION once they are known.
 */
final class BatchedQuery {
  private static final int MOST_TABLES_IN_A_STATEMENT = 64;
  private static final int LONGEST_PREPARED_BYTES = 2048;
  private static final int MOST_GAPS_IN_AN_ARM = 200;
  private static final long QUICK_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /**
   * What each table is asked.
   *
   * @param hidden what follows the client's select list, each after a comma
   * @param distinct whether the tables must drop duplicates, if the client asks for that
   * @param rest adds FROM and the later clauses, with a LIMIT of at most {@code mostRows + 1}
   * @param mostRows of one table
   */
  record Arm(
      Fragment hidden, boolean distinct, BiConsumer<SqlBuilder, TableShard> rest, int mostRows) {}

  /** Stands for a slot of the fingerprint, or if that is negative for a table's {@link KeyList}. */
  record Gap(int slot, int position) {}

  /**
   * One statement for some tables of a server. Each row ends with its table's position.
   *
   * @param describes whether it asks the first table by itself, with the client's select list
   */
  record Statement(
      List<TableShard> tables, boolean describes, StatementTemplate sql, List<Gap> gaps) {
    Server server() {
      return tables.get(0).server();
    }
  }

  /**
   * The columns of a first table that was asked by itself. They hold for as long as a UNION
   * describes its own as it did then.
   *
   * @param printAlike whether the UNION's binary rows can be turned into the text that it would
   *     give
   */
  record Columns(
      Variables variables, List<byte[]> ofTable, List<byte[]> ofUnion, boolean printAlike) {}

  /** How a table's select list is written. */
  private enum Form {
    /** As the client wrote it, for a table that is asked by itself. */
    ALONE,
    /** With its stars, so that a UNION fails or has other labels once the table is altered. */
    FIRST,
    /** By names, since a UNION matches columns by their places and would hide a change of order. */
    LATER
  }

  private record Place(int position, Form form) {}

  private final Batchable plan;
  private final Scan scan;
  private final Arm arm;
  private final QueryFingerprint sample;
  private final @Nullable KeyList keys;
  private final List<Span> gaps = new ArrayList<>();
  private final boolean hasAllGaps;
  private final @Nullable FilterMarkers markers;
  private final int visibleColumns;
  private final byte[] firstColumns;
  private final byte[] laterColumns;
  private final Map<Place, SqlBuilder.Gapped> arms = new ConcurrentHashMap<>();
  private final Map<Boolean, List<Statement>> ofSampleTables = new ConcurrentHashMap<>();
  private volatile @Nullable Columns columns;
  private volatile boolean unionsVary;
  private volatile boolean quick;
  private volatile boolean empty;

  BatchedQuery(Batchable plan, QueryFingerprint sample) {
    this.plan = plan;
    this.scan = plan.scan();
    this.arm = plan.arm();
    this.sample = sample;
    this.keys = KeyList.of(scan);
    Span where = scan.select().where().span();
    Span listed = keys == null ? Span.EMPTY : keys.span();
    for (int token = where.from(); token < where.to(); token++) {
      if (sample.slotAt(token) >= 0 && (token < listed.from() || token >= listed.to())) {
        gaps.add(Span.at(token));
      }
    }
    this.hasAllGaps = gaps.size() <= MOST_GAPS_IN_AN_ARM;
    if (!hasAllGaps) {
      gaps.clear();
    }
    if (keys != null) {
      gaps.add(listed);
    }
    this.markers = keys == null && isWorthPreparing() ? FilterMarkers.of(scan, sample) : null;
    this.visibleColumns = scan.visibleColumns();
    this.firstColumns = selectList(Form.FIRST).add(arm.hidden).build();
    this.laterColumns = selectList(Form.LATER).add(arm.hidden).build();
  }

  Batchable plan() {
    return plan;
  }

  int mostRows() {
    return arm.mostRows;
  }

  int visibleColumns() {
    return visibleColumns;
  }

  /** Whether it can be sent with other values than its sample's. */
  boolean hasAllGaps() {
    return hasAllGaps;
  }

  /** Whether it is a client's own read of one table, as the plan cache keeps them. */
  boolean mayBeKept() {
    return scan.joins().isEmpty() && QueryFingerprint.known(sample.tokens()) != null;
  }

  /** Null unless the servers had better keep its statements prepared. */
  @Nullable FilterMarkers markers() {
    return markers;
  }

  /** About how long its statements are if they ask every table. */
  long bytes() {
    return (long) (laterColumns.length + sample.tokens().sql().length)
        * scan.table().parts().size();
  }

  void noteRead(long nanos, boolean hadRows) {
    quick = nanos < QUICK_NANOS;
    empty = !hadRows;
  }

  /** Whether its latest read gave no row, as a test for a value that is taken mostly does. */
  boolean foundNothing() {
    return empty;
  }

  /** Whether its latest read took so little that making it twice would not matter. */
  boolean wasQuick() {
    return quick;
  }

  /** What fills its gaps for one query. */
  Function<Gap, byte[]> filling(QueryFingerprint query) {
    IntFunction<byte[]> lists = keys == null ? null : keys.byTable(query);
    return gap ->
        gap.slot < 0 ? requireNonNull(lists).apply(gap.position) : query.written(gap.slot);
  }

  @Nullable Columns columnsUnder(Variables variables) {
    Columns known = columns;
    return known != null && known.variables.equals(variables) ? known : null;
  }

  void remember(Columns found) {
    columns = unionsVary ? null : found;
  }

  /** A table has been altered, or its server describes a UNION in its own way. */
  void forgetColumns() {
    unionsVary = true;
    columns = null;
  }

  List<Statement> statements(List<TableShard> parts, boolean firstAlone) {
    return readsSampleTables(parts)
        ? ofSampleTables.computeIfAbsent(firstAlone, alone -> compose(parts, alone))
        : compose(parts, firstAlone);
  }

  private boolean readsSampleTables(List<TableShard> parts) {
    boolean same = parts.size() == scan.parts().size();
    for (int i = 0; same && i < parts.size(); i++) {
      same = parts.get(i).position() == scan.parts().get(i).position();
    }
    return same;
  }

  private List<Statement> compose(List<TableShard> parts, boolean firstAlone) {
    Map<Server, List<TableShard>> byServer = new LinkedHashMap<>();
    parts.forEach(
        part -> byServer.computeIfAbsent(part.server(), any -> new ArrayList<>()).add(part));
    List<Statement> statements = new ArrayList<>();
    for (List<TableShard> tables : byServer.values()) {
      for (int from = 0, to; from < tables.size(); from = to) {
        boolean first = statements.isEmpty();
        to = first && firstAlone ? 1 : Math.min(tables.size(), from + MOST_TABLES_IN_A_STATEMENT);
        statements.add(statement(tables.subList(from, to), first && to == 1));
      }
    }
    return statements;
  }

  private Statement statement(List<TableShard> tables, boolean describes) {
    List<byte[]> pieces = new ArrayList<>();
    List<Gap> all = new ArrayList<>();
    PayloadWriter piece = new PayloadWriter();
    for (int i = 0; i < tables.size(); i++) {
      TableShard part = tables.get(i);
      Form form = describes ? Form.ALONE : i == 0 ? Form.FIRST : Form.LATER;
      SqlBuilder.Gapped sql =
          arms.computeIfAbsent(new Place(part.position(), form), any -> sql(part, form));
      piece.bytes((i == 0 ? "" : " UNION ALL ").getBytes(US_ASCII)).bytes(sql.pieces().get(0));
      for (int at = 0; at < sql.gaps().size(); at++) {
        Span gap = sql.gaps().get(at);
        boolean isList = keys != null && gap.equals(keys.span());
        all.add(new Gap(isList ? -1 : sample.slotAt(gap.from()), part.position()));
        pieces.add(piece.build());
        piece = new PayloadWriter().bytes(sql.pieces().get(at + 1));
      }
    }
    pieces.add(piece.build());
    return new Statement(tables, describes, new StatementTemplate(pieces), all);
  }

  private SqlBuilder.Gapped sql(TableShard part, Form form) {
    SqlBuilder sql = new SqlBuilder(scan.select().tokens());
    if (form == Form.ALONE) {
      sql.add(scan.selectList().add(arm.hidden).build());
    } else {
      sql.add("(").add(form == Form.FIRST ? firstColumns : laterColumns);
    }
    arm.rest.accept(sql.add(", " + part.position() + " " + OwnNames.PREFIX + "_table"), part);
    return sql.add(form == Form.ALONE ? "" : ")").buildAround(gaps);
  }

  private SqlBuilder selectList(Form form) {
    Select select = scan.select();
    int start = select.items().get(0).whole().from();
    SqlBuilder sql =
        new SqlBuilder(select.tokens())
            .addAllBefore(arm.distinct ? start : start - select.options().size());
    String separator = " ";
    for (SelectItem item : select.items()) {
      sql.add(separator);
      separator = ", ";
      if (item.isStar() && form == Form.LATER) {
        sql.add(scan.starOf(item).stream().map(this::name).collect(Collectors.joining(", ")));
      } else {
        sql.add(item.whole());
      }
    }
    return sql;
  }

  private String name(Joins.Field field) {
    return (scan.joins().isEmpty() ? "" : SqlBuilder.quoted(field.alias()) + ".")
        + SqlBuilder.quoted(field.column().name());
  }

  /** Each later page has a text of its own, and a server keeps memory for each table. */
  private boolean isWorthPreparing() {
    return scan.limit().offset() == 0
        && scan.parts().size() <= MOST_TABLES_IN_A_STATEMENT
        && scan.select().tokens().sql().length <= LONGEST_PREPARED_BYTES
        && hasAllGaps;
  }
}

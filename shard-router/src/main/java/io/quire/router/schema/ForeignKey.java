package io.quire.router.schema;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import java.util.List;

/**
 * A foreign key between two tables that clients see. Columns are named as their tables spell them.
 *
 * @param parent it may not exist, as {@code foreign_key_checks = 0} allows
 * @param keptByGateway false for a key of a plain table to another or to a broadcast table, which
 *     InnoDB keeps in home
 * @param generatedIndex the index that was added for a key of the gateway's, or empty
 */
public record ForeignKey(
    String name,
    String child,
    List<String> childColumns,
    String parent,
    List<String> parentColumns,
    Action onDelete,
    Action onUpdate,
    boolean keptByGateway,
    String generatedIndex) {

  public ForeignKey(
      String name,
      String child,
      List<String> childColumns,
      String parent,
      List<String> parentColumns,
      Action onDelete,
      Action onUpdate,
      boolean keptByGateway) {
    this(name, child, childColumns, parent, parentColumns, onDelete, onUpdate, keptByGateway, "");
  }

  /** What a change of a parent row does to its children. Only two of these change any. */
  public enum Action {
    NO_ACTION,
    RESTRICT,
    CASCADE,
    SET_NULL,
    SET_DEFAULT;

    /** Takes the words of {@link #sql}. */
    public static Action of(String sql) {
      return valueOf(sql.replace(' ', '_'));
    }

    public String sql() {
      return name().replace('_', ' ');
    }

    /** InnoDB treats every other action as RESTRICT. */
    public boolean changesChildren() {
      return this == CASCADE || this == SET_NULL;
    }
  }

  public boolean cascades() {
    return onDelete.changesChildren() || onUpdate.changesChildren();
  }

  /** As SHOW CREATE TABLE and errors 1451 and 1452 print it. */
  public String definition() {
    return "CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)%s%s"
        .formatted(
            SqlBuilder.quoted(name),
            quoted(childColumns),
            SqlBuilder.quoted(parent),
            quoted(parentColumns),
            onDelete == Action.NO_ACTION ? "" : " ON DELETE " + onDelete.sql(),
            onUpdate == Action.NO_ACTION ? "" : " ON UPDATE " + onUpdate.sql());
  }

  /** The same key under other names. */
  public ForeignKey renamed(String newName, String newChild, String newParent) {
    return new ForeignKey(
        newName,
        newChild,
        childColumns,
        newParent,
        parentColumns,
        onDelete,
        onUpdate,
        keptByGateway,
        generatedIndex);
  }

  /** This key after RENAME TABLE. */
  public ForeignKey withTableRenamed(String from, String to) {
    boolean own = child.equals(from);
    return renamed(
        own && looksGenerated(name, from) ? to + name.substring(from.length()) : name,
        own ? to : child,
        parent.equals(from) ? to : parent);
  }

  /** Whether MySQL takes this name for one that it has chosen for a key of this table. */
  public static boolean looksGenerated(String name, String table) {
    return name.startsWith(table + "_ibfk_");
  }

  public ForeignKey asKeptByGateway(String index) {
    return new ForeignKey(
        name, child, childColumns, parent, parentColumns, onDelete, onUpdate, true, index);
  }

  private static String quoted(List<String> columns) {
    return columns.stream().map(SqlBuilder::quoted).collect(joining(", "));
  }
}

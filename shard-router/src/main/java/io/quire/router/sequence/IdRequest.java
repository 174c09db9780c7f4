package io.quire.router.sequence;

import static java.math.BigInteger.ONE;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What one statement asks of a table's ids.
 *
 * @param given each row's explicit id, or none if it needs one
 * @param greatest the most that the column holds
 * @param later how many ids to set aside after those, for rows that the statement sends later
 */
public record IdRequest(
    List<Optional<BigInteger>> given, Stride stride, BigInteger greatest, long later) {
  public IdRequest(List<Optional<BigInteger>> given, Stride stride, BigInteger greatest) {
    this(given, stride, greatest, 0);
  }

  boolean generates() {
    return given.contains(Optional.empty());
  }

  boolean hasExplicitIds() {
    for (Optional<BigInteger> id : given) {
      if (id.isPresent()) {
        return true;
      }
    }
    return false;
  }

  /** Only those that could also be generated. */
  List<BigInteger> explicitIds() {
    return given.stream()
        .flatMap(Optional::stream)
        .filter(id -> id.signum() > 0 && id.compareTo(greatest) <= 0)
        .toList();
  }

  /**
   * The ids of all rows. Those past the column's maximum must not be used.
   *
   * @param next where the table's counter stands afterwards
   */
  record Numbering(List<BigInteger> ids, BigInteger next) {}

  /** As InnoDB, the first row without an id sets aside one for each row of the statement. */
  Numbering number(BigInteger counter) {
    List<BigInteger> ids = new ArrayList<>(given.size());
    BigInteger next = counter;
    BigInteger cursor = counter;
    int first = -1;
    for (int row = 0; row < given.size(); row++) {
      BigInteger id = given.get(row).orElse(null);
      if (id == null) {
        id = stride.from(cursor);
        if (first < 0 || id.compareTo(next) >= 0) {
          first = first < 0 ? row : first;
          next = stride.after(id, given.size() - (row - first));
        }
      }
      cursor = cursor.max(id.add(ONE));
      next = next.max(cursor);
      ids.add(id);
    }
    next = later == 0 ? next : stride.after(stride.from(next), later);
    return new Numbering(ids, counter.max(next.min(greatest.add(ONE))));
  }
}

package io.quire.router.sequence;

import static java.math.BigInteger.ONE;
import static java.math.BigInteger.ZERO;

import java.math.BigInteger;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The block of one table's ids that this gateway holds. All event loops share it. */
final class Sequence {
  private static final BigInteger USUAL_BLOCK = BigInteger.valueOf(1000);

  /** A restart loses a block, so one is at most 1 in 2^8 of what the column has left. */
  private static final int SHARE_BITS = 8;

  /** A block has room for 2^8 more statements like the last ones. */
  private static final int FORESIGHT_BITS = 8;

  private BigInteger next = ZERO;

  /** Zero while no block is held. */
  private BigInteger end = ZERO;

  private BigInteger lastLeap = ZERO;
  private int statements;

  /** The end of the highest block that it has held. It outlasts the block. */
  private BigInteger reach = ZERO;

  /** Whether home has been reached anew since this was last held against the physical tables. */
  private boolean unchecked;

  /** The rows' ids, or null if the block does not reach. Ids are in use until {@link #release}. */
  synchronized @Nullable List<BigInteger> take(IdRequest demand) {
    if (end.signum() == 0) {
      return null;
    }
    IdRequest.Numbering numbering = demand.number(next);
    if (numbering.next().compareTo(end) > 0) {
      return null;
    }
    next = numbering.next();
    statements++;
    return numbering.ids();
  }

  synchronized void release() {
    statements--;
  }

  /** Where a block that starts here should end, to meet the demand and those that follow. */
  synchronized BigInteger endFor(IdRequest demand, BigInteger start) {
    BigInteger from = start.equals(end) ? next : start;
    BigInteger needed = demand.number(from).next().max(start);
    // One leap may be a stray id. Two in a row are how this table's ids ascend.
    BigInteger leap = needed.subtract(from);
    BigInteger wanted = USUAL_BLOCK.max(leap.min(lastLeap).shiftLeft(FORESIGHT_BITS));
    lastLeap = leap;
    BigInteger left = demand.greatest().add(ONE).subtract(needed).max(ZERO);
    return needed.add(wanted.min(left.shiftRight(SHARE_BITS)));
  }

  /** A block that adjoins the one in hand lengthens it, so that a lone gateway leaves no gaps. */
  synchronized void receive(BigInteger start, BigInteger newEnd) {
    next = start.equals(end) ? next : start;
    end = newEnd;
    reach = newEnd;
    unchecked = false;
  }

  /** Null while no block is held. */
  synchronized @Nullable BigInteger next() {
    return end.signum() == 0 ? null : next;
  }

  synchronized BigInteger reach() {
    return reach;
  }

  synchronized boolean isUnchecked() {
    return unchecked;
  }

  /** Gives up the block, since home may be another server now, or have lost commits. */
  synchronized void loseTrack() {
    BigInteger held = reach;
    forfeit();
    reach = held;
    unchecked = true;
  }

  /** Gives up the block, and says whether all statements that took ids have ended. */
  synchronized boolean forfeit() {
    next = ZERO;
    end = ZERO;
    lastLeap = ZERO;
    reach = ZERO;
    return statements == 0;
  }
}

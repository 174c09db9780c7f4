package io.quire.router.sequence;

import static java.math.BigInteger.ONE;
import static java.math.BigInteger.ZERO;

import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.math.BigInteger;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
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

  /** Whether home records that ids may be generated from the block. If not, none are. */
  private boolean generating;

  private final Set<Use> uses = new HashSet<>();

  /** Those whose generated ids another gateway may have claimed, without waiting for them. */
  private final Set<Use> outwaited = ConcurrentHashMap.newKeySet();

  /** The ids that no other gateway will generate. */
  private final IdRanges claimed = new IdRanges();

  /** How often the block has been given up. One that was on its way meanwhile is void too. */
  private long losses;

  /** How often all that it knew has been forgotten. */
  private long resets;

  /** The end of the highest block that it has held. It outlasts the block. */
  private BigInteger reach = ZERO;

  /** Whether home has been reached anew since this was last held against the physical tables. */
  private boolean unchecked;

  /** The ids of one write, which are in use until {@link #release}. */
  static final class Use {
    private final List<BigInteger> ids;
    private final Object statement;

    /** The ids that it generates lie in this range. It is empty if it generates none. */
    private final BigInteger from;

    private final BigInteger to;
    private List<Future<Void>> generators = List.of();
    private @Nullable Promise<Void> ended;

    private Use(List<BigInteger> ids, Object statement, BigInteger from, BigInteger to) {
      this.ids = ids;
      this.statement = statement;
      this.from = from;
      this.to = to;
    }

    List<BigInteger> ids() {
      return ids;
    }

    /** The ends of the earlier writes that may have generated one of its explicit ids. */
    List<Future<Void>> generators() {
      return generators;
    }

    private boolean mayGenerate(BigInteger id) {
      return id.compareTo(from) >= 0 && id.compareTo(to) < 0;
    }

    private Future<Void> end() {
      if (ended == null) {
        ended = Promise.promise();
      }
      return ended.future();
    }
  }

  /**
   * Null if the block does not serve.
   *
   * @param statement what the write is a part of. It never waits for another part.
   */
  synchronized @Nullable Use take(IdRequest demand, Object statement) {
    IdRequest.Numbering numbering = number(demand);
    if (numbering == null) {
      return null;
    }
    Use use =
        new Use(numbering.ids(), statement, next, demand.generates() ? numbering.next() : next);
    if (demand.hasExplicitIds()) {
      List<BigInteger> explicit = demand.explicitIds();
      use.generators =
          uses.stream()
              .filter(other -> !other.from.equals(other.to) && !other.statement.equals(statement))
              .filter(other -> explicit.stream().anyMatch(other::mayGenerate))
              .map(Use::end)
              .toList();
    }
    next = numbering.next();
    uses.add(use);
    return use;
  }

  void release(Use use) {
    Promise<Void> awaited;
    synchronized (this) {
      uses.remove(use);
      outwaited.remove(use);
      awaited = use.ended;
    }
    if (awaited != null) {
      awaited.complete();
    }
  }

  /** For when the block has been taken away while this gateway was silent. */
  synchronized void noteOutwaited() {
    uses.stream().filter(use -> !use.from.equals(use.to)).forEach(outwaited::add);
  }

  boolean isOutwaited(Object statement) {
    return !outwaited.isEmpty()
        && outwaited.stream().anyMatch(use -> use.statement.equals(statement));
  }

  synchronized boolean serves(IdRequest demand) {
    return number(demand) != null;
  }

  private IdRequest.@Nullable Numbering number(IdRequest demand) {
    if (end.signum() == 0 || (!generating && demand.generates())) {
      return null;
    }
    IdRequest.Numbering numbering = demand.number(next);
    return numbering.next().compareTo(end) > 0 ? null : numbering;
  }

  /** The explicit ids that another gateway may generate, or be inserting now. */
  synchronized List<BigInteger> unclaimed(IdRequest demand) {
    return demand.explicitIds().stream().filter(id -> !claimed.contains(id)).toList();
  }

  /** Blocks. Claims all ids given out so far, by something that ends the others' blocks. */
  void claimAll(Runnable revocation) {
    BigInteger givenOut;
    long before;
    synchronized (this) {
      givenOut = reach;
      before = resets;
    }
    revocation.run();
    synchronized (this) {
      if (resets == before) {
        claimed.add(ZERO, givenOut);
      }
    }
  }

  /** Where a block that starts here should end, to meet the demand and those that follow. */
  synchronized BigInteger endFor(IdRequest demand, BigInteger start) {
    BigInteger from = start.equals(end) ? next : start;
    BigInteger needed = demand.number(from).next().max(start);
    if (start.equals(end) && needed.equals(start)) {
      // The block is long enough, and only has to become one that generates.
      return end;
    }
    // One leap may be a stray id. Two in a row are how this table's ids ascend.
    BigInteger leap = needed.subtract(from);
    BigInteger wanted = USUAL_BLOCK.max(leap.min(lastLeap).shiftLeft(FORESIGHT_BITS));
    lastLeap = leap;
    BigInteger left = demand.greatest().add(ONE).subtract(needed).max(ZERO);
    return needed.add(wanted.min(left.shiftRight(SHARE_BITS)));
  }

  /**
   * Ids from home.
   *
   * @param generating whether home records that ids may be generated from it
   * @param othersBelow no other gateway generates ids at or above this, from the blocks so far
   */
  record Block(BigInteger start, BigInteger end, boolean generating, BigInteger othersBelow) {}

  synchronized long losses() {
    return losses;
  }

  /**
   * A block that adjoins the one in hand lengthens it, so that a lone gateway leaves no gaps.
   *
   * @param lossesBefore {@link #losses} before home was asked
   */
  synchronized void receive(Block block, long lossesBefore) {
    if (losses != lossesBefore) {
      return;
    }
    next = block.start.equals(end) ? next : block.start;
    end = block.end;
    reach = block.end;
    generating = block.generating;
    unchecked = false;
    // Now that home's record has moved, no earlier block can become one that generates.
    if (block.end.compareTo(block.start) > 0) {
      claimed.add(block.othersBelow.min(block.start), block.end);
    }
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

  /** Gives up the block to another gateway. The result ends when its generated ids are written. */
  synchronized Future<?> revoke() {
    dropBlock();
    return Future.join(
        uses.stream().filter(use -> !use.from.equals(use.to)).map(Use::end).toList());
  }

  /** Gives up the block, and says whether all statements that took ids have ended. */
  synchronized boolean forfeit() {
    dropBlock();
    reach = ZERO;
    claimed.clear();
    resets++;
    return uses.isEmpty();
  }

  private void dropBlock() {
    next = ZERO;
    end = ZERO;
    lastLeap = ZERO;
    losses++;
  }
}

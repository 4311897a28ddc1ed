use prost::Message;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{samples::Sample, *};
use crate::{Entity, Pose};

/// Returns a number of any length in bits.
fn any_size(random: &mut Pcg64) -> u32 {
    (random.random::<u64>() >> random.random_range(32..64)) as u32
}

#[test]
fn numbers_come_back_in_every_order() {
    let mut random = Pcg64::seed_from_u64(1);
    let extremes = (0..32).flat_map(|order| [0, 1, u32::MAX].map(|value| (value, order)));
    let numbers: Vec<_> = extremes.chain((0..5000).map(|n| (any_size(&mut random), n % 32))).collect();
    let mut bytes = Vec::new();
    let mut writer = BitWriter::new(&mut bytes);
    numbers.iter().for_each(|&(value, order)| writer.number(value, order));
    writer.finish();
    let mut reader = BitReader::new(&bytes);
    for (value, order) in numbers {
        assert_eq!(reader.number(order), Ok(value));
    }
}

#[test]
fn a_number_is_written_as_the_docs_show() {
    let written = |value, order| {
        let parts = bits::number_code(value, order);
        parts.map(|(bits, width)| (0..width).map(|bit| (bits >> bit & 1).to_string()).collect::<String>()).join(" ")
    };
    assert_eq!(
        [0, 1, 2, 3, 4, 5].map(|value| written(value, 0)),
        ["0 ", "10 ", "110 ", "1110 0", "1110 1", "11110 00"]
    );
    assert_eq!([1, 6, 13].map(|value| written(value, 2)), ["0 10", "10 01", "1110 100"]);
}

#[test]
fn a_number_that_is_cut_short_or_too_large_is_refused() {
    for bytes in [&[][..], &[0x7f], &[0xff; 9], &[0xff, 0xff, 0xff, 0xff, 0xfd, 0xff, 0xff, 0xff, 0xff]] {
        assert!(BitReader::new(bytes).number(0).is_err(), "{bytes:?}");
    }
}

/// Sends one update's moves from `server` to `client`, checks them, and returns the bytes that they took.
fn send(server: &mut MoveStream, client: &mut MoveStream, clock: (u64, u64), moves: &[(u32, Step)]) -> usize {
    let mut bytes = Vec::new();
    let mut writer = BitWriter::new(&mut bytes);
    let has_clock = server.write_clock(clock.0, clock.1, &mut writer);
    server.write_moves(moves, &mut writer);
    writer.finish();

    let (mut reader, mut heard) = (BitReader::new(&bytes), Vec::new());
    if has_clock {
        client.read_clock(&mut reader).unwrap();
    } else {
        client.set_clock(clock.0, clock.1);
    }
    let hear = |slot, step| {
        heard.push((slot, step));
        Ok::<_, Malformed>(())
    };
    client.read_moves(&mut reader, hear).unwrap();
    assert_eq!((client.clock(), &heard[..]), (clock, moves));
    bytes.len()
}

#[test]
fn any_moves_at_any_times_come_back_exactly() {
    let mut random = Pcg64::seed_from_u64(2);
    let [mut server, mut client] = [(); 2].map(|()| MoveStream::new(1024));
    for stream in [&mut server, &mut client] {
        (1..150).for_each(|slot| stream.enter(slot, slot));
    }
    let (mut tick, mut now_ms) = (0, 0);
    for _ in 0..300 {
        tick += 1 + u64::from(any_size(&mut random)) * 2;
        now_ms += u64::from(any_size(&mut random));
        let (share, mut moves) = (random.random(), Vec::new());
        for slot in 0..150 {
            if random.random_bool(share) {
                let by = [(); 6].map(|()| unzigzag(any_size(&mut random)));
                moves.push((slot, Step { by, time_ms: (now_ms as u32).wrapping_sub(any_size(&mut random)) }));
            }
        }
        send(&mut server, &mut client, (tick, now_ms), &moves);
    }
}

#[test]
fn a_steady_walk_comes_to_take_one_bit_a_row() {
    let [mut server, mut client] = [(); 2].map(|()| MoveStream::new(1024));
    for stream in [&mut server, &mut client] {
        (1..=80).for_each(|slot| stream.enter(slot, 0));
    }
    let sizes: Vec<_> = (1..30)
        .map(|tick| {
            let step = Step { by: [30, 0, -40, 5, 0, 0], time_ms: tick * 50 - 7 };
            let moves: Vec<_> = (1..=80).filter(|slot| slot % 2 == tick % 2).map(|slot| (slot, step)).collect();
            send(&mut server, &mut client, (tick.into(), (tick * 50).into()), &moves)
        })
        .collect();
    assert!(sizes[0] > 200 && sizes[28] <= 40 / 8 + 2, "{sizes:?}");
}

#[test]
fn samples_come_back_at_any_width() {
    let mut random = Pcg64::seed_from_u64(3);
    for _ in 0..300 {
        let masks = [(); 8].map(|()| any_size(&mut random) >> (random.random_range(0..2) * 24));
        let sample = |random: &mut Pcg64| {
            let [slot, pose @ .., age_ms] = masks.map(|mask| random.random::<u32>() & mask);
            Sample { slot, pose: pose.map(unzigzag), age_ms }
        };
        let written: Vec<_> = (0..random.random_range(1..40)).map(|_| sample(&mut random)).collect();
        let (mut block, mut read) = (Vec::new(), Vec::new());
        samples::write(&written, &mut block);
        samples::read(&block, |sample| read.push(sample)).unwrap();
        assert_eq!(read, written);
        assert!(samples::read(&block[..block.len() - 1], |_| {}).is_err());
    }
}

#[test]
fn a_patch_holds_only_the_fields_that_changed() {
    let old = Entity { id: 5, kind: "k".repeat(100), age_ms: 9, ..Entity::default() };
    let new = Entity { id: 6, pose: Some(Pose::default()), age_ms: 0, ..old.clone() };
    let patch = patch::between(&old.encode_to_vec(), &new.encode_to_vec());
    assert_eq!(patch, [1, 1, 1, 6, 102, 2, 2, 0x2a, 0]);
}

#[test]
fn a_patch_turns_any_bytes_into_any_others() {
    let mut random = Pcg64::seed_from_u64(4);
    for _ in 0..3000 {
        // Bytes this small often parse as fields.
        let old: Vec<u8> = (0..random.random_range(0..30)).map(|_| random.random_range(0..28)).collect();
        let mut new = old.clone();
        for _ in 0..random.random_range(0..4) {
            let start = random.random_range(0..=new.len());
            let end = random.random_range(start..=new.len().min(start + 3));
            new.splice(start..end, vec![random.random_range(0..28); random.random_range(0..4)]);
        }
        assert_eq!(patch::apply(&old, &patch::between(&old, &new)), Ok(new));
    }
    for misfit in [&[4, 0, 0][..], &[2, 2, 0], &[0, 0, 2, 7], &[0, 0]] {
        assert!(patch::apply(&[1, 2, 3], misfit).is_err(), "{misfit:?}");
    }
}

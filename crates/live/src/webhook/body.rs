//! Reads the bodies of requests, within one bound for all of them.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::Body;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

/// The API server takes objects of 3 MiB, and a review of an update holds two.
const BODY_BYTES: usize = 7 << 20;
/// A body up to this size never waits, so large ones that stall cannot hold up the usual review.
const SMALL_BYTES: usize = 48 << 10;
/// What all larger bodies may take together. The others wait, unread.
const SHARED_BYTES: usize = 2 * BODY_BYTES;
const BODY_TIME: Duration = Duration::from_secs(10);

pub(super) type Failure = (StatusCode, String);

pub(super) struct Bodies(Semaphore);

/// A body, which holds its share of the bound until it is dropped.
pub(super) struct Held<'b> {
    pub bytes: Vec<u8>,
    share: Option<SemaphorePermit<'b>>,
}

impl Bodies {
    pub fn new() -> Self {
        Self(Semaphore::new(SHARED_BYTES))
    }

    pub async fn read(&self, body: impl Body<Data = Bytes, Error: ToString> + Unpin) -> Result<Held<'_>, Failure> {
        let late = |_| (StatusCode::REQUEST_TIMEOUT, "the body came too slowly, or behind too many large ones".into());
        timeout(BODY_TIME, self.collect(body)).await.map_err(late)?
    }

    async fn collect(&self, mut body: impl Body<Data = Bytes, Error: ToString> + Unpin) -> Result<Held<'_>, Failure> {
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the limit is {} MiB", BODY_BYTES >> 20));
        let most = body.size_hint().exact().unwrap_or(BODY_BYTES as u64);
        let most = usize::try_from(most).ok().filter(|most| *most <= BODY_BYTES).ok_or_else(too_large)?;
        let mut held = Held { bytes: Vec::with_capacity(most.min(SMALL_BYTES)), share: None };
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
            let data = frame.into_data().unwrap_or_default();
            let size = held.bytes.len() + data.len();
            if size > most {
                return Err(too_large());
            }
            // The whole share at once: bodies that each held a part could wait for each other.
            if size > SMALL_BYTES && held.share.is_none() {
                held.share = self.0.acquire_many(most as u32).await.ok();
                held.bytes.reserve_exact(most - held.bytes.len());
            }
            held.bytes.extend_from_slice(&data);
        }
        Ok(held)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use http_body_util::Full;

    use super::*;

    #[test]
    fn large_bodies_wait_for_room_and_small_ones_do_not() {
        let bodies = Bodies::new();
        let read = |size: usize| bodies.collect(Full::new(Bytes::from(vec![b' '; size]))).now_or_never();
        let held = [read(BODY_BYTES), read(BODY_BYTES)].map(|body| body.unwrap().unwrap());
        assert!(read(SMALL_BYTES + 1).is_none());
        assert_eq!(read(SMALL_BYTES).unwrap().unwrap().bytes.len(), SMALL_BYTES);
        drop(held);
        assert!(read(BODY_BYTES).unwrap().is_ok());
        assert_eq!(read(BODY_BYTES + 1).unwrap().err().unwrap().0, StatusCode::PAYLOAD_TOO_LARGE);
    }
}

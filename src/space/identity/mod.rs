//! Finds out who is logging in. Hashing and queries block, so they run on threads of their own, behind bounded queues.

mod fair_queue;
#[cfg_attr(not(feature = "jwt"), path = "jwt_absent.rs")]
mod jwt;
mod look_alikes;
pub(crate) mod password;
mod throttle;

use std::{io, sync::Arc};

use crossbeam_channel::Sender;

use self::fair_queue::{FairQueue, Turn};
pub(crate) use self::jwt::Jwt;
pub(super) use self::{look_alikes::LookAlikes, throttle::Throttle};
use sightgrid_store::{Account, Claim, Claimed, Key, NewAccount, Store, StoreError};
use sightgrid_support::{LinkId, threads};

use super::{Event, SpaceHandle, roster::Caller};
use crate::protocol::{Error, error::Code};
use sightgrid_zone::Name;

/// About two seconds of hashing.
const HASHES_WAITING_FOR_A_THREAD: usize = 64;
const QUERIES_WAITING: usize = 16_384;

/// `[accounts]`.
pub(crate) struct Policy {
    pub(crate) guests: bool,
    pub(crate) sign_up: bool,
    pub(crate) jwt: Option<Jwt>,
}

/// It has no `Debug`, so that no secret can reach a log.
pub(crate) enum Credential {
    Guest(Name),
    Password {
        name: Name,
        password: String,
        creates: bool,
    },
    /// The name is checked only if the account is new.
    Jwt {
        token: String,
        name: String,
    },
    Token(Vec<u8>),
}

/// How far a login has come.
pub(super) enum Finding {
    Refused(Error),
    /// No account has the name, or one that looks like it.
    Guest(Name),
    /// The credential is that of the account with this id, which then had this password hash.
    Known(String, Option<String>),
    New(NewAccount),
    Made(Account),
    /// After [`Authenticator::create`]: the name's key, which need be reserved no longer, and what came of it.
    Created(String, Box<Finding>),
    /// After [`Authenticator::load`], with the account's id.
    Loaded(String, Result<Account, Error>),
    /// After [`Authenticator::claim`].
    Claimed(Claim, Result<Claimed, Error>),
}

pub(super) type Task = Box<dyn FnOnce() + Send>;

pub(super) struct Authenticator {
    policy: Arc<Policy>,
    store: Store,
    desk: SpaceHandle,
    hashers: FairQueue,
    /// One thread, so that its findings come in the order that the store saw its queries.
    clerk: FairQueue,
}

impl Authenticator {
    pub(super) fn start(policy: Policy, store: Store, desk: SpaceHandle) -> io::Result<Self> {
        // Half the cores, so that a rush of logins leaves the rest to those who are playing.
        let hashers = threads::cores().div_ceil(2);
        let hashers = FairQueue::new(pool("hash", hashers)?, hashers * HASHES_WAITING_FOR_A_THREAD);
        let clerk = FairQueue::new(pool("clerk", 1)?, QUERIES_WAITING);
        Ok(Self { policy: Arc::new(policy), store, desk, hashers, clerk })
    }

    /// With no threads: the caller runs the tasks of the hashers and of the clerk.
    #[cfg(all(unix, any(test, fuzzing)))]
    pub(super) fn stepped(
        policy: Policy,
        store: Store,
        desk: SpaceHandle,
    ) -> (Self, [crossbeam_channel::Receiver<Task>; 2]) {
        let [(hashers, hashes), (clerk, queries)] = [(); 2].map(|()| crossbeam_channel::unbounded());
        let [hashers, clerk] = [hashers, clerk].map(|threads| FairQueue::new(threads, QUERIES_WAITING));
        (Self { policy: Arc::new(policy), store, desk, hashers, clerk }, [hashes, queries])
    }

    pub(super) fn check_guest(&self, caller: Caller, name: Name) {
        if !self.policy.guests {
            return self
                .found(caller.link, Finding::Refused(Error::new(Code::Forbidden, "this server admits no guests")));
        }
        self.ask(&self.clerk, caller, Finding::Refused, move |store| {
            check_name_is_free(store, &name)?;
            Ok(Finding::Guest(name))
        });
    }

    pub(super) fn check_password(&self, caller: Caller, name: Name, password: String, creates: bool) {
        if creates && !self.policy.sign_up {
            return self.found(
                caller.link,
                Finding::Refused(Error::new(Code::Forbidden, "this server makes no new accounts")),
            );
        }
        self.ask(&self.hashers, caller, Finding::Refused, move |store| {
            if creates {
                check_name_is_free(store, &name)?;
                let hash = password::hash(&password).map_err(|problem| Error::new(Code::InvalidArgument, problem))?;
                return Ok(Finding::New(NewAccount {
                    name: name.shown,
                    name_key: name.key,
                    password_hash: Some(hash),
                    identity: None,
                }));
            }
            let account = find(store, Key::Name(name.key.clone()))?;
            let matches = password::verify(&password, account.as_ref().and_then(|it| it.password_hash.as_deref()));
            let checked = account.filter(|_| matches).ok_or_else(bad_credentials)?;
            // An operator may have changed the account while the hash was worked out.
            let current = find(store, Key::Name(name.key))?.filter(|now| now.password_hash == checked.password_hash);
            known(current.ok_or_else(bad_credentials)?)
        });
    }

    pub(super) fn check_jwt(&self, caller: Caller, token: String, name: String) {
        let policy = self.policy.clone();
        self.ask(&self.clerk, caller, Finding::Refused, move |store| {
            let jwt =
                policy.jwt.as_ref().ok_or_else(|| Error::new(Code::BadCredentials, "this server takes no JWT"))?;
            let claims = jwt.verify(&token).map_err(|problem| Error::new(Code::BadCredentials, problem))?;
            if let Some(account) = find(store, Key::Identity(claims.identity.clone()))? {
                return known(account);
            }
            let name =
                jwt.name_new_account(&claims, &name).map_err(|problem| Error::new(Code::InvalidArgument, problem))?;
            Ok(Finding::New(NewAccount {
                name: name.shown,
                name_key: name.key,
                password_hash: None,
                identity: Some(claims.identity),
            }))
        });
    }

    pub(super) fn create(&self, caller: Caller, new: NewAccount) {
        let (key, also_key, taken) = (new.name_key.clone(), new.name_key.clone(), name_taken(&new.name));
        let failed = |error| Finding::Created(also_key, Box::new(Finding::Refused(error)));
        self.ask(&self.clerk, caller, failed, move |store| {
            let identity = new.identity.clone();
            let finding = match (store.call(move |records| records.create(&new)).map_err(unavailable)?, identity) {
                (Some(account), _) => Finding::Made(account),
                // Another login with the same JWT got there first.
                (None, Some(identity)) => known(find(store, Key::Identity(identity))?.ok_or(taken)?)?,
                (None, None) => return Err(taken),
            };
            Ok(Finding::Created(key, Box::new(finding)))
        });
    }

    pub(super) fn load(&self, caller: Caller, id: String, password_hash: Option<String>) {
        let (claimed, also_id) = (id.clone(), id.clone());
        let failed = |error| Finding::Loaded(also_id, Err(error));
        self.ask(&self.clerk, caller, failed, move |store| {
            let account = store.call(move |records| records.claim(&claimed)).map_err(unavailable)?;
            let account = account.ok_or_else(bad_credentials);
            Ok(Finding::Loaded(id, account.and_then(|account| if_unchanged(account, password_hash.as_deref()))))
        });
    }

    pub(super) fn claim(&self, caller: Caller, claim: Claim) {
        let (asked, also_asked) = (claim.clone(), claim.clone());
        let failed = |error| Finding::Claimed(also_asked, Err(error));
        self.ask(&self.clerk, caller, failed, move |store| {
            let claimed = store.call(move |records| records.claim_session(&claim)).map_err(unavailable)?;
            Ok(Finding::Claimed(asked, Ok(claimed)))
        });
    }

    /// The space gets exactly one finding: `work`'s, or what `failed` makes of its error or of a full queue.
    fn ask(
        &self,
        queue: &FairQueue,
        caller: Caller,
        failed: impl FnOnce(Error) -> Finding + Send + 'static,
        work: impl FnOnce(&Store) -> Result<Finding, Error> + Send + 'static,
    ) {
        let (store, desk) = (self.store.clone(), self.desk.clone());
        let job = move |turn| {
            let outcome = match turn {
                Turn::Granted => work(&store),
                Turn::Refused => Err(Error::new(Code::Unavailable, "too many are logging in: try again in a moment")),
            };
            desk.tell(Event::Login(caller.link, Box::new(outcome.unwrap_or_else(failed))));
        };
        queue.push(caller.origin, Box::new(job));
    }

    fn found(&self, link: LinkId, finding: Finding) {
        self.desk.tell(Event::Login(link, Box::new(finding)));
    }
}

/// The [`FairQueue`] in front of it bounds its channel.
fn pool(name: &str, threads: usize) -> io::Result<Sender<Task>> {
    let (sender, tasks) = crossbeam_channel::unbounded::<Task>();
    for tasks in std::iter::repeat_n(tasks, threads) {
        threads::spawn_vital(name.into(), move || tasks.iter().for_each(|task| task()))?;
    }
    Ok(sender)
}

fn find(store: &Store, key: Key) -> Result<Option<Account>, Error> {
    store.call(move |records| records.find(&key)).map_err(unavailable)
}

fn check_name_is_free(store: &Store, name: &Name) -> Result<(), Error> {
    let wanted = name.clone();
    let is_taken = store.call(move |records| records.is_name_taken(&wanted.shown, &wanted.key)).map_err(unavailable)?;
    if is_taken { Err(name_taken(&name.shown)) } else { Ok(()) }
}

fn known(account: Account) -> Result<Finding, Error> {
    unless_banned(account).map(|account| Finding::Known(account.id, account.password_hash))
}

/// An operator may have changed the account since its password was checked.
pub(super) fn if_unchanged(account: Account, password_hash: Option<&str>) -> Result<Account, Error> {
    if account.password_hash.as_deref() == password_hash { unless_banned(account) } else { Err(bad_credentials()) }
}

pub(super) fn unless_banned(account: Account) -> Result<Account, Error> {
    if account.is_banned { Err(Error::new(Code::Forbidden, "the account is banned")) } else { Ok(account) }
}

pub(super) fn bad_credentials() -> Error {
    Error::new(Code::BadCredentials, "the name or the password is wrong")
}

pub(super) fn name_taken(name: &str) -> Error {
    Error::new(
        Code::NameTaken,
        format!("an account, or someone who is online, has the name {name:?} or one that looks like it"),
    )
}

/// The cause is for the operator, not the client.
fn unavailable(cause: StoreError) -> Error {
    static NAG: parking_lot::Mutex<sightgrid_support::ThrottledLog> =
        parking_lot::Mutex::new(sightgrid_support::ThrottledLog::new());
    NAG.lock().warn(format_args!("refused a login, because of the store: {cause}"));
    Error::new(Code::Unavailable, "the server's store is not working: try again later")
}

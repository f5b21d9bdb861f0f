//! The paths under which the first release had items that now live elsewhere.
//!
//! Each module here is glob-imported by its namesake. Those imports alone point up, and no code of ours follows them.

pub mod api_resources {
    #[deprecated]
    pub use crate::model::api_resource::ApiResource;
}

pub mod finding {
    #[deprecated]
    pub use crate::model::{
        edit::{Change, Edit, Fix},
        object::{ObjectName, WAIVER_PREFIX},
    };
}

pub mod gates {
    /// The admission chain, in the API server's order.
    pub mod admission {
        #[deprecated]
        pub use crate::admission::submission::{Submission, admit, admit_as};
        #[deprecated]
        pub use crate::admission::summary::Admission;
    }

    /// One write through admission, as an AdmissionReview describes it.
    pub mod review {
        #[deprecated]
        pub use {crate::admission::review::admit, crate::gates::api_error::ApiError};
    }
}

pub mod model {
    /// What static pods, kubeadm configurations and Gardener Shoots say about the API server.
    pub mod control_plane {
        #[deprecated]
        pub use {
            crate::control_plane::ApiServer, crate::control_plane::Authorizer, crate::control_plane::ControlPlane,
            crate::control_plane::Flag, crate::control_plane::ServerSource, crate::control_plane::kubeconfig,
            crate::control_plane::registered_name, crate::control_plane::shoot, crate::model::release::Release,
        };
    }
}

pub mod ownership {
    #[deprecated]
    pub use crate::cluster::volume_settings::VolumeSettings;
}

pub mod pod_security {
    #[deprecated]
    pub use crate::gates::pod_security::namespace::Standards as Policy;
}

pub mod protection {
    #[deprecated]
    pub use crate::cluster::volume_settings::ProtectedVolumes;
}

pub mod rules {
    #[deprecated]
    pub use crate::finding::{Check, Rule};
}

pub mod selinux {
    #[deprecated]
    pub use crate::cluster::selinux_settings::SelinuxSettings as Policy;
}
